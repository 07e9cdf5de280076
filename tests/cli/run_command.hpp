// The base of the tests that call `ulpbench run` on the model backend.
#pragma once

#include <gtest/gtest.h>

#include "bench/problem/row.hpp"
#include "io/results/result_file.hpp"
#include "tests/support/program.hpp"
#include "tests/support/scratch.hpp"

namespace ulpbench::bench {

class RunCommand : public ::testing::Test {
 protected:
  testing::Outcome shell(const std::string& line) const { return testing::run_shell(line, scratch.folder()); }

  std::string output(const std::string& arguments, int exit_status = 0) const {
    const testing::Outcome outcome = shell("ulpbench run --backend model " + arguments);
    EXPECT_EQ(outcome.exit_status, exit_status) << arguments << '\n' << outcome.output;
    return outcome.output;
  }

  std::vector<Row> saved(const std::string& file) const { return io::load_runs(scratch / file).at(0).rows; }

  std::vector<Row> rows(const std::string& arguments) const {
    output(arguments + " --out rows.json");
    return saved("rows.json");
  }

  testing::Scratch scratch;
};

}  // namespace ulpbench::bench
