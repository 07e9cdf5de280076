// `run` and `list` as a user meets them, on the model backend.
#include <gmock/gmock.h>

#include <algorithm>

#include "tests/cli/run_command.hpp"
#include "ulpbench/variants.hpp"

namespace ulpbench::bench {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::HasSubstr;
using ::testing::Not;

auto has_shape(const char* shape) { return Field(&Row::shape, shape); }

TEST_F(RunCommand, WithoutAGpuGivesTrueErrorsAndSaysWhyThereAreNoTimes) {
  const testing::Outcome outcome = shell("CUDA_VISIBLE_DEVICES= ulpbench run --out all.json --out all.csv");
  ASSERT_EQ(outcome.exit_status, 0) << outcome.output;
  EXPECT_THAT(outcome.output, AllOf(HasSubstr("CPU replay"), HasSubstr("no times"), HasSubstr("affine 100,")));
  const std::vector<Row> all = saved("all.json");
  EXPECT_EQ(saved("all.csv"), all);
  for (const Row& row : all) {
    EXPECT_TRUE(row.status == Status::ok && row.rel_error > 0 && row.bound_used <= 1 && !row.time_us) << row.variant;
  }
  const auto error = [&](const char* variant) { return *std::ranges::find(all, variant, &Row::variant)->rel_error; };
  EXPECT_NEAR(error("tf32-trunc") / error("tf32-rne"), 2.6, 0.1);
  EXPECT_NEAR(error("fp16") / error("tf32-rne"), 1, 0.01);
}

TEST_F(RunCommand, ChargesANarrowStoredTypeForItsOwnRounding) {
  const Row row = rows("gemm --variant e4m3 --dtype e4m3 --shape 64x64x64")[0];
  EXPECT_LT(row.rel_error, 1e-3);
  EXPECT_NEAR(*row.source_rel_error, 0.0375, 0.003);
}

TEST_F(RunCommand, MultipliesTheSameValuesInEveryLayout) {
  const std::vector<Row> found = rows("gemm --variant fp16x3 --shape 2x5x7x90 --layout nt,nn,tn");
  ASSERT_THAT(found, ElementsAre(Field(&Row::layout, "nt"), Field(&Row::layout, "nn"), Field(&Row::layout, "tn")));
  EXPECT_EQ(found[0].result_hash, found[1].result_hash);
  EXPECT_EQ(found[0].result_hash, found[2].result_hash);
  EXPECT_NE(rows("gemm --variant fp16x3 --shape 2x5x7x90 --seed 1")[0].result_hash, found[0].result_hash);
}

TEST_F(RunCommand, GivesAScaledVariantOperandsThatAreAlreadyQuantised) {
  const std::string flags = "gemm --variant e4m3,e4m3-scaled,e4m3-block --shape 24x136x300 --layout tn --dtype ";
  const std::vector<Row> wide = rows(flags + "fp32");
  const std::vector<Row> narrow = rows(flags + "e4m3");
  ASSERT_EQ(narrow.size(), 3);
  for (std::size_t i = 0; i < narrow.size(); ++i) {
    EXPECT_EQ(narrow[i].result_hash, wide[i].result_hash) << narrow[i].variant;
    EXPECT_EQ(narrow[i].source_rel_error, wide[i].rel_error);
    EXPECT_LT(narrow[i].rel_error.value_or(1), 5e-4);
    EXPECT_LE(narrow[i].bound_used.value_or(2), 1);
    EXPECT_EQ(problem_key(narrow[i]), problem_key(narrow[0]));
  }
}

TEST_F(RunCommand, CutsKAsItIsTold) {
  const std::vector<Row> found = rows("gemm --variant fp32-fma --shape 64x64x4096 --split-k auto,1,invariant,3");
  ASSERT_THAT(found, ElementsAre(Field(&Row::split_k, "auto"), Field(&Row::split_k, "1"),
                                 Field(&Row::split_k, "invariant"), Field(&Row::split_k, "3")));
  EXPECT_THAT(found[0].algorithm, HasSubstr("16 parts"));
  EXPECT_THAT(found[1].algorithm, Not(HasSubstr("parts")));
  EXPECT_THAT(found[3].algorithm, HasSubstr("3 parts of 1408"));
  EXPECT_EQ(found[1].result_hash, found[2].result_hash);
  EXPECT_GT(found[1].rel_error, 3 * *found[0].rel_error) << "the error grows as the root of a part's length";
}

TEST_F(RunCommand, ShowsNoOtherErrorOfARowThatIsNotFiniteAndSaysWhatItCounted) {
  const Row whole = rows("gemm --variant e4m3 --dist wide --shape 16x16x64")[0];
  EXPECT_EQ(whole.message, "256 of 256 elements are infinite or NaN");
  EXPECT_FALSE(whole.bias || whole.max_ulp_error || whole.mean_ulp_error || whole.max_abs_error);
  EXPECT_THAT(rows("gemm --variant e4m3 --dist wide --shape 1024x1024x64")[0].message, HasSubstr("sampled elements"));
  const Row sums = rows("sum --variant shuffle --dist wide --result-dtype fp16 --shape 300000x64 --axis 1")[0];
  EXPECT_GT(sums.nonfinite, sums.checked_elements);
}

TEST_F(RunCommand, RefusesAProblemPastTheLimitsOfUlimit) {
  for (const std::string limit : {"-v", "-d"}) {
    const testing::Outcome outcome =
        shell("ulimit " + limit + " 1000000; ulpbench run sum --backend model --shape 2^29");
    EXPECT_EQ(outcome.exit_status, 2) << outcome.output;
    EXPECT_THAT(outcome.output, AllOf(HasSubstr("too large"), HasSubstr("ulimit"), Not(HasSubstr("[1/"))));
  }
}

TEST_F(RunCommand, EveryCommandReportsOutputThatCouldNotBeWritten) {
  scratch.write("x.txt", "[1.5, 2.5]");
  scratch.write("y.txt", "4.0");
  for (const std::string command :
       {"run affine --backend model --out rows.json", "list", "pick", "explain sum x.txt y.txt", "--help", "--version",
        "compare rows.json rows.json", "run affine --benchmark_list_tests"}) {
    const testing::Outcome outcome = shell("ulpbench " + command + " >/dev/full");
    EXPECT_EQ(outcome.exit_status, 2) << command;
    EXPECT_THAT(outcome.output, HasSubstr("standard output")) << command;
  }
  EXPECT_EQ(saved("rows.json").size(), 4U);
}

TEST_F(RunCommand, SweepsDoubleAndStepTogether) {
  EXPECT_THAT(rows("--variant fp16 --shape 2x3x16..100,1..2x4..8x2^3"),
              ElementsAre(has_shape("2x3x16"), has_shape("2x3x32"), has_shape("2x3x64"), has_shape("1x4x8"),
                          has_shape("2x8x8")));
}

TEST_F(RunCommand, MeasuresALargeResultOnASample) {
  const Row product = rows("gemm --variant tf32-rne --shape 1024x1024x512")[0];
  EXPECT_LT(product.checked_elements, 1024 * 1024);
  EXPECT_NEAR(*product.rel_error, 2.94e-4, 0.1e-4);
  EXPECT_FALSE(product.result_hash);
  for (const char* arguments :
       {"sum --variant exact --shape 300000x2 --axis 1", "affine --variant fp64 --shape 300000"}) {
    EXPECT_NEAR(*rows(arguments)[0].max_ulp_error, 0.5, 1e-3) << arguments;
  }
}

TEST_F(RunCommand, ShowsANarrowAccumulatorWrap) {
  const std::vector<Row> sums = rows("sum --variant shuffle,shuffle-narrow --dtype int8 --dist ones --shape 300");
  EXPECT_THAT(sums, ElementsAre(Field(&Row::max_abs_error, 0), Field(&Row::max_abs_error, 256)));
  EXPECT_EQ(sums[0].result_dtype, "int64");
}

TEST_F(RunCommand, CountsANegativeAxisFromTheEndAndTakesAnEmptyOne) {
  EXPECT_THAT(rows("--variant exact --shape 3x0x2 --axis -2,2"),
              ElementsAre(Field(&Row::axis, 1), Field(&Row::axis, 2)));
}

TEST_F(RunCommand, GivesTheReasonForWhatCannotRun) {
  const std::vector<Row> found = rows("gemm --arch ampere --variant e4m3,cublas-fp32 --shape 8x8x8");
  EXPECT_THAT(found, ::testing::Each(Field(&Row::status, Status::unsupported)));
  EXPECT_THAT(found, ElementsAre(Field(&Row::message, HasSubstr("ampere")), Field(&Row::message, HasSubstr("GPU"))));
}

TEST_F(RunCommand, RefusesBadInputBeforeAnyWorkAndSaysWhatIsValid) {
  const std::pair<const char*, const char*> cases[] = {
      {"fft", "gemm, sum, affine"},
      {"gemm --variant fp17", "fp16x3"},
      {"sum --variant fp16", "kahan"},
      {"gemm --variant int8-weights", "only matmul and replay"},
      {"--variant fp16,mxfp8-weights", "only matmul and replay"},
      {"--dtype float", "bf16"},
      {"gemm --dtype int8", "e5m2"},
      {"sum --dtype int8 --result-dtype fp32", "int64"},
      {"--dist gauss", "cancelling"},
      {"--arch pascal", "ampere"},
      {"--colour", "--variant"},
      {"gemm --shape 12x12", "MxNxK"},
      {"gemm --shape 12x12x", "MxNxK"},
      {"gemm --shape 0x1x1", "at least 1"},
      {"sum --shape 99999999999999999999", "2^62"},
      {"sum --shape 64..8", "rises"},
      {"sum --shape 1..4x1..2", "equally many"},
      {"sum --shape 2x2 --axis 2", "0 to 1"},
      {"sum --shape 1x1x1x1x1x1x1x1x1", "at most 8"},
      {"gemm --axis 0", "only to sum"},
      {"sum --layout nn", "only to gemm"},
      {"sum --split-k 2", "only to gemm"},
      {"--split-k 0", "invariant"},
      {"--split-k 2000", "1 to 1024"},
      {"--seed -1", "whole number"},
      {"--shard 3/2", "1 to N"},
      {"--profile", "--backend model"},
      {"--cublas best", "--backend model"},
      {"--intended fp16", "--kernel"},
      {"--resume", "--out"},
      {"--benchmark_min_time=1", "--benchmark_repetitions"},
      {"--benchmark_out=a.json", "--out"},
      {"--benchmark_filter='('", "regular expression"},
      {"--benchmark_filter=nothing", "matches no row"},
      {"gemm --shape 8x8x8,2^24x2^24x2^24", "too large"},
      {"sum --shape 2^62x2^62", "too large"},
      {"--out missing/rows.json", "missing/rows.json"},
      {"--out rows.txt", ".json"},
  };
  for (const auto& [arguments, words] : cases) {
    EXPECT_THAT(output(arguments, 2), AllOf(HasSubstr(words), Not(HasSubstr("[1/")))) << arguments;
  }
}

TEST_F(RunCommand, ListsFiltersAndRepeatsAsGoogleBenchmarkDoes) {
  EXPECT_EQ(output("affine --benchmark_list_tests --benchmark_filter='/fma[/-]'"),
            "affine/fma/100/fp32/normal\naffine/fma-reordered/100/fp32/normal\n");
  EXPECT_THAT(rows("affine --benchmark_filter=-fma --benchmark_repetitions=3"),
              ElementsAre(AllOf(Field(&Row::variant, "fp64"), Field(&Row::repeated_runs, 3))));
}

TEST_F(RunCommand, ReadsASeedWithLeadingZerosAsDecimal) { EXPECT_EQ(rows("affine --seed 010").at(0).seed, 10); }

TEST_F(RunCommand, RecordsACommandThatRepeatsTheRun) {
  const std::vector<Row> first = rows("sum --shape 4x5,6x7 --axis -1 --benchmark_filter='exact|tree'");
  const std::string command = io::load_runs(scratch / "rows.json").at(0).context.command;
  EXPECT_EQ(shell("rm rows.json && " + command).exit_status, 0) << command;
  EXPECT_EQ(saved("rows.json"), first);
}

TEST_F(RunCommand, MeasuresTheUsersOwnOperands) {
  scratch.write("a.txt", "[[0x1.003p0, 0, 0]]");  // tf32's spacing is 0x.004.
  scratch.write("b.txt", "[[1, 1], [5, 6], [7, 8]]");
  const std::vector<Row> found = rows("gemm --inputs a.txt b.txt --variant fp32-fma,tf32-trunc,tf32-rne");
  EXPECT_THAT(found, ElementsAre(Field(&Row::max_abs_error, 0), Field(&Row::max_abs_error, 0x.003p0),
                                 Field(&Row::max_abs_error, 0x.001p0)));
  EXPECT_THAT(found[0], AllOf(has_shape("1x2x3"), Field(&Row::dist, "inputs"), Field(&Row::seed, std::nullopt)));

  scratch.write("x.txt", "[[16777216.0, 1.0, 1.0]]");
  const std::vector<Row> sums = rows("--inputs x.txt --axis 1 --variant sequential,exact");
  EXPECT_THAT(sums, ElementsAre(Field(&Row::max_abs_error, 2), Field(&Row::max_abs_error, 0)));
  EXPECT_EQ(rows("--inputs x.txt --dtype fp64 --variant sequential").at(0).max_abs_error, 0);
  EXPECT_NE(sums[0].input_hash, found[0].input_hash);
}

TEST_F(RunCommand, SumsTermsInFp64) {
  const std::vector<Row> found =
      rows("sum --shape 64x4096 --axis 1 --dtype fp64 --dist cancelling --variant shuffle,exact");
  ASSERT_THAT(found, ElementsAre(Field(&Row::result_dtype, "fp64"), Field(&Row::result_dtype, "fp64")));
  EXPECT_GT(found[0].max_ulp_error, 100);
  EXPECT_LT(found[0].bound_used.value(), 1);
  EXPECT_GT(found[1].max_ulp_error, 0.4);
  EXPECT_LE(found[1].max_ulp_error, 0.5);
}

TEST_F(RunCommand, SeesOneOverflowingOperandOutsideTheUsualSample) {
  constexpr std::size_t kSide = 1024;
  std::vector<float> values(kSide * kSide, 1);
  const std::string_view bytes(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float));
  scratch.write("ones.bin", bytes);
  values[333 * kSide + 777] = 70000;
  scratch.write("outlier.bin", bytes);
  for (const char* inputs :
       {"outlier.bin:fp32:1024x1024 ones.bin:fp32:1024x1024", "ones.bin:fp32:1024x1024 outlier.bin:fp32:1024x1024"}) {
    for (const Row& row : rows(std::string("--variant fp16,fp16-scaled --layout nt,nn --inputs ") + inputs)) {
      EXPECT_EQ(row.nonfinite > 0, row.variant == "fp16") << inputs << ' ' << row.variant << ' ' << row.layout;
    }
  }
}

TEST_F(RunCommand, TakesAffineOperandsWithTheBatchFirstOrLast) {
  scratch.write("a.txt", "[[[1,2,3,4],[5,6,7,8],[9,10,11,12]], [[0,1,0,0],[1,0,0,0],[0,0,1,9]]]");
  scratch.write("b.txt", "[[1,2,3],[4,5,6]]");
  scratch.write("ja.txt", "[[[1,0],[2,1],[3,0],[4,0]], [[5,1],[6,0],[7,0],[8,0]], [[9,0],[10,0],[11,1],[12,9]]]");
  EXPECT_EQ(rows("affine --inputs ja.txt b.txt:T")[0].result_hash, rows("affine --inputs a.txt b.txt")[0].result_hash);
  EXPECT_THAT(output("affine --inputs b.txt a.txt", 2), AllOf(HasSubstr("b.txt"), HasSubstr("Nx3x4")));
  EXPECT_THAT(output("gemm --inputs a.txt", 2), HasSubstr("two files"));
  EXPECT_THAT(output("sum --inputs gone.npy", 2), HasSubstr("gone.npy"));
  EXPECT_THAT(output("sum --inputs a.txt --shape 4", 2), HasSubstr("--shape"));
}

TEST_F(RunCommand, SaysWhyAKernelLibraryCannotBeUsed) {
  scratch.write("text.so", "not a library");
  EXPECT_THAT(output("gemm --kernel text.so", 2), HasSubstr("--kernel text.so"));
  EXPECT_THAT(output("gemm --kernel " ULPBENCH_FUTURE_KERNEL, 2), HasSubstr("version 99"));
}

TEST_F(RunCommand, ListNamesEveryVariant) {
  const std::string text = shell("ulpbench list").output;
  const std::string json = shell("ulpbench list --json").output;
  for (const Variant& variant : variants()) {
    EXPECT_THAT(text, HasSubstr("  " + std::string(variant.name) + " "));
    EXPECT_THAT(json, HasSubstr("\"variant\": \"" + std::string(variant.name) + '"'));
  }
}

}  // namespace
}  // namespace ulpbench::bench
