// `exact`, fp64-int8 and its moduli through `run`, on the model backend.
#include <gmock/gmock.h>

#include <fstream>

#include "tests/cli/run_command.hpp"

namespace ulpbench::bench {
namespace {

using ::testing::AllOf;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;

auto is_named(const char* variant) { return Field(&Row::variant, variant); }

TEST_F(RunCommand, FindsExactWithinHalfAnUlpAndAlikeOnEveryPathAndSplit) {
  for (const char* result : {"fp32", "fp64"}) {
    const std::vector<Row> found = rows(
        "gemm --variant exact --shape 24x40x3000 --dist cancelling --path wgmma,mma --split-k auto,7 --result-dtype " +
        std::string(result));
    ASSERT_EQ(found.size(), 4);
    EXPECT_THAT(found, Each(Field(&Row::result_hash, found[0].result_hash)));
    EXPECT_LE(found[0].max_ulp_error.value_or(1), 0.5);
    EXPECT_GT(found[0].max_ulp_error.value_or(0), 0.49);
  }
}

TEST_F(RunCommand, StoresInFp64WhenOnlyFp64Int8IsAskedFor) {
  const Row row = rows("--variant fp64-int8 --shape 32x32x512").at(0);
  EXPECT_THAT(row, AllOf(Field(&Row::dtype, "fp64"), Field(&Row::result_dtype, "fp64")));
  EXPECT_LT(row.rel_error.value_or(1), 1e-15);
  EXPECT_THAT(rows("--variant fp16,fp64-int8 --shape 8x8x8"), Each(Field(&Row::dtype, "fp32")));

  std::ofstream(scratch / "a.txt") << "0.1 0.2\n0.3 0.4\n";
  EXPECT_LT(rows("--variant fp64-int8 --inputs a.txt a.txt").at(0).source_rel_error.value_or(1), 1e-15);
}

TEST_F(RunCommand, GivesAnFp32ResultOfFp64OperandsUnlessFp64Int8IsNamed) {
  EXPECT_THAT(rows("gemm --dtype fp64 --shape 8x8x8"), Each(Field(&Row::result_dtype, "fp32")));
  EXPECT_EQ(rows("gemm --dtype fp64 --shape 8x8x8 --variant fp64-int8").at(0).result_dtype, "fp64");
}

TEST_F(RunCommand, SweepsTheModuliFromFp32sAccuracyToBeyondFp64s) {
  const std::vector<Row> found = rows("--moduli 16,7,14 --shape 32x32x512");
  ASSERT_THAT(found, ElementsAre(is_named("fp64-int8x7"), is_named("fp64-int8x14"), is_named("fp64-int8x16")));
  EXPECT_GT(found[0].rel_error.value_or(0), 1e-8);
  EXPECT_EQ(found[1].result_hash, rows("--variant fp64-int8 --shape 32x32x512").at(0).result_hash);
  EXPECT_LT(found[2].rel_error.value_or(1), 6e-17);  // Rounding the true product would cost 4.7e-17.
}

TEST_F(RunCommand, RefusesModuliThatAreOutOfRangeOrThatNothingHeeds) {
  for (const char* count : {"5", "17", "ten", "8.0"}) {
    EXPECT_THAT(output(std::string("gemm --moduli ") + count, 2), HasSubstr("choose from 6 to 16")) << count;
  }
  EXPECT_THAT(output("sum --moduli 8", 2), HasSubstr("--moduli applies only"));
  EXPECT_THAT(output("gemm --variant exact --moduli 8", 2), HasSubstr("--moduli applies only"));
}

TEST_F(RunCommand, AnExactSumOfIntegersThatWouldWrapIsUnsupported) {
  scratch.write("large.txt", "[9223372036854775807, 1]");
  EXPECT_EQ(rows("sum --variant exact --dtype int64 --shape 100").at(0).status, Status::ok);
  for (const std::string problem : {"--inputs large.txt", "--dtype int32 --result-dtype int32 --shape 100"}) {
    const Row row = rows("sum --variant exact " + problem).at(0);
    EXPECT_EQ(row.status, Status::unsupported);
    EXPECT_THAT(row.message, ::testing::HasSubstr("does not wrap"));
  }
}

}  // namespace
}  // namespace ulpbench::bench
