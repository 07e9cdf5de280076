// `ulpbench audit`, as a user runs it.
#include <gmock/gmock.h>

#include "tests/support/program.hpp"

namespace ulpbench::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

Outcome audit(const std::string& arguments) { return run_shell("ulpbench audit " + arguments, "."); }

TEST(AuditCommand, PrintsAPageForOneOfOurVariants) {
  const Outcome outcome = audit("gemm --variant tf32-trunc --backend model --max-shape 32x32x256 --calls 300");
  EXPECT_EQ(outcome.exit_status, 0);
  EXPECT_THAT(outcome.output, AllOf(HasSubstr("sound"), HasSubstr("10 fraction bits, rounded toward-zero"),
                                    HasSubstr("seed 1 and 300 calls")));
}

TEST(AuditCommand, TooFewCallsExitWith1AndNameTheFlag) {
  const Outcome outcome = audit("sum --variant tree --backend model --calls 12");
  EXPECT_EQ(outcome.exit_status, 1);
  EXPECT_THAT(outcome.output, AllOf(HasSubstr("inconclusive"), HasSubstr("--calls 300")));
}

TEST(AuditCommand, TheSameSeedAndCallsPrintTheSameJson) {
  const std::string arguments =
      "sum --variant tree --dtype bf16 --backend model --max-shape 64x2048 --calls 300 --json";
  const Outcome outcome = audit(arguments);
  EXPECT_THAT(outcome.output, HasSubstr("\"verdict\": \"sound\""));
  EXPECT_EQ(audit(arguments).output, outcome.output);
}

TEST(AuditCommand, BadInputNamesItsFlag) {
  for (const auto& [arguments, words] :
       {std::pair("--dtype fp12", "--dtype: unknown type"),
        std::pair("--max-shape 8x8", "--max-shape: a gemm has 3 extents"),
        std::pair("--max-shape big", "--max-shape big"),
        std::pair("--shape 9x9x9 --max-shape 8x8x8", "beyond --max-shape"), std::pair("--seconds 0", "--seconds is 0"),
        std::pair("--calls 0", "--calls is 0"), std::pair("--seed x", "--seed x"),
        std::pair("--dtype int8", "declined all"), std::pair("--kernel mine.so", "--variant or --kernel")}) {
    const Outcome outcome = audit(std::string("gemm --variant fp16 --backend model ") + arguments);
    EXPECT_EQ(outcome.exit_status, 2) << arguments;
    EXPECT_THAT(outcome.output, HasSubstr(words));
  }
}

}  // namespace
}  // namespace ulpbench::testing
