// Runs the built program as a user does. A test's target gets it from ulpbench_test_program() in CMake.
#pragma once

#include <sys/wait.h>

#include <cstdio>
#include <filesystem>
#include <stdexcept>
#include <string>

namespace ulpbench::testing {

struct Outcome {
  int exit_status = 0;
  std::string output;  ///< stdout and stderr together
};

/// A line of shell, in `folder`, with `ulpbench` on the PATH.
inline Outcome run_shell(const std::string& line, const std::filesystem::path& folder) {
  const std::string script =
      "cd '" + folder.string() + "' && PATH='" ULPBENCH_PROGRAM_FOLDER "':$PATH && {\n" + line + "\n} 2>&1";
  std::FILE* const pipe = popen(script.c_str(), "r");  // NOLINT(bugprone-command-processor): that is its purpose.
  if (pipe == nullptr) throw std::runtime_error("cannot run " + line);
  Outcome outcome;
  for (int c = std::fgetc(pipe); c != EOF; c = std::fgetc(pipe)) outcome.output += static_cast<char>(c);
  const int status = pclose(pipe);
  outcome.exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  return outcome;
}

}  // namespace ulpbench::testing
