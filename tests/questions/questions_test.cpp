// Runs the commands of docs/questions.md, as that page spells them, and checks what it claims of their output.
#include <gmock/gmock.h>

#include <cmath>
#include <fstream>
#include <stdexcept>

#include "io/results/result_file.hpp"
#include "tests/support/program.hpp"
#include "tests/support/scratch.hpp"

namespace ulpbench {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

/// The shell block under the heading that has these words.
std::string command_under(const std::string& words) {
  std::ifstream page("docs/questions.md");
  std::string line, command;
  while (std::getline(page, line) && (!line.starts_with("## ") || line.find(words) == std::string::npos)) continue;
  while (std::getline(page, line) && !line.starts_with("```sh")) continue;
  while (std::getline(page, line) && line != "```") command += "\n" + line;
  if (command.empty()) throw std::runtime_error("docs/questions.md has no command under '" + words + "'");
  return command;
}

/// For a figure that the page gives to two digits.
auto about(double figure) { return ::testing::DoubleNear(figure, 0.06 * std::abs(figure)); }

class Questions : public ::testing::Test {
 protected:
  void measure(const std::string& words) {
    const auto outcome =
        testing::run_shell(command_under(words) + " --backend model --out rows.json", scratch_.folder());
    ASSERT_EQ(outcome.exit_status, 0) << outcome.output;
    rows_ = io::load_runs(scratch_ / "rows.json").at(0).rows;
  }

  const io::Row& row(const std::string& variant, const std::string& dtype = "fp32",
                     const std::string& dist = "normal") const {
    for (const io::Row& each : rows_) {
      if (each.variant == variant && each.dtype == dtype && each.dist == dist) return each;
    }
    throw std::runtime_error("no row for " + variant + ", " + dtype + ", " + dist);
  }

  double error(const std::string& variant, const std::string& dtype = "fp32",
               const std::string& dist = "normal") const {
    return row(variant, dtype, dist).rel_error.value();
  }

 private:
  testing::Scratch scratch_;
  std::vector<io::Row> rows_;
};

TEST_F(Questions, Tf32PutsASmallProductHundredthsOffAndFp32DoesNot) {
  measure("off by 0.026");
  EXPECT_THAT(row("tf32-trunc").max_abs_error.value(), about(0.022));
  EXPECT_THAT(row("tf32-rne").max_abs_error.value(), about(0.009));
  EXPECT_THAT(row("fp32-fma").max_abs_error.value(), about(1e-5));
}

TEST_F(Questions, TruncationIsBiasedAndRoundingCuresIt) {
  measure("worse than fp16");
  EXPECT_THAT(error("tf32-trunc") / error("fp16"), about(2.6));
  EXPECT_GT(error("tf32-trunc", "fp32", "uniform"), 10 * error("fp16", "fp32", "uniform"));
  // Each of two operands loses half an ulp on average, and an ulp is 2^-10 / (2 ln 2) of a typical value.
  EXPECT_THAT(row("tf32-trunc").bias.value(), about(-0x1p-10 / (2 * std::log(2))));
  for (const char* dist : {"normal", "uniform"}) {
    EXPECT_THAT(error("tf32-rne", "fp32", dist), about(error("fp16", "fp32", dist)));
    EXPECT_LT(std::abs(row("tf32-rne", "fp32", dist).bias.value()), 2e-5);
  }
}

TEST_F(Questions, SumsOfFloatsDifferByAccumulatorAndOrderAndSumsOfIntegersOnlyByWrapping) {
  measure("Two sums");
  EXPECT_GT(error("sequential"), 3 * error("shuffle"));
  for (const char* type : {"fp32", "fp16", "bf16"}) EXPECT_LT(error("sequential", type), 1e-6);
  for (const char* type : {"fp16", "bf16"}) EXPECT_GT(error("shuffle-narrow", type), 1000 * error("shuffle", type));
  for (const char* type : {"int8", "int32", "bool"}) {
    EXPECT_EQ(error("sequential", type), 0);
    EXPECT_EQ(error("shuffle", type), 0);
    const double wrapped = row("shuffle-narrow", type).max_abs_error.value();
    EXPECT_GT(wrapped, 0);
    EXPECT_EQ(std::fmod(wrapped, type == std::string("int32") ? 0x1p32 : 0x1p8), 0);
  }
}

TEST_F(Questions, AWrongLdaIsBlamedOnTheReferenceAndHidesAtASquareShape) {
  const std::string command = command_under("disagrees with cuBLAS");
  const testing::Outcome wide = testing::run_shell(command, ".");
  EXPECT_EQ(wide.exit_status, 1);
  EXPECT_THAT(wide.output.substr(0, wide.output.find('\n')), AllOf(HasSubstr("reference.bin"), HasSubstr("not pass")));
  const std::size_t mine = wide.output.find("mine.bin"), reference = wide.output.find("reference.bin", mine);
  ASSERT_LT(mine, reference) << wide.output;
  EXPECT_THAT(wide.output.substr(mine, reference - mine), AllOf(HasSubstr("bf16-output"), Not(HasSubstr("fault"))));
  EXPECT_THAT(wide.output.substr(reference), HasSubstr("operand-stride"));

  const testing::Outcome square = testing::run_shell(command.substr(0, command.rfind(' ')) + " 512x512x512", ".");
  EXPECT_EQ(square.exit_status, 0) << square.output;
}

TEST_F(Questions, SpellingsOfTheAffineMapDifferInBitsButNotInAccuracy) {
  measure("Two spellings");
  EXPECT_THAT(row("nofma").differing_share.value(), about(0.23));
  EXPECT_THAT(row("fma-reordered").differing_share.value(), about(0.48));
  for (const char* variant : {"fma", "nofma", "fma-reordered"}) EXPECT_LT(error(variant), 0x1p-24);
}

}  // namespace
}  // namespace ulpbench
