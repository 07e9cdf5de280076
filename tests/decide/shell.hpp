// Runs a command line as a user would type it.
#pragma once

#include <sys/wait.h>

#include <cstdlib>
#include <string>

#include "bench/rows/result_file.hpp"
#include "tests/support/scratch.hpp"

namespace ulpbench::testing {

struct ShellOutcome {
  int status = 0;
  std::string out;
  std::string err;
};

inline ShellOutcome shell_in(const Scratch& scratch, const std::string& command) {
  const std::string line = "cd '" + scratch.folder().string() + "' && { " + command + "; } >.out 2>.err";
  const int status = std::system(line.c_str());  // NOLINT(bugprone-command-processor): the shell is the point
  return {WEXITSTATUS(status), bench::read_text(scratch / ".out"), bench::read_text(scratch / ".err")};
}

}  // namespace ulpbench::testing
