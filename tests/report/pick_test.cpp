#include "report/pick.hpp"

#include <gmock/gmock.h>

#include "report/advice.hpp"
#include "tests/report/special_rows.hpp"

namespace ulpbench::report {
namespace {

using io::Row;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using ulpbench::testing::contended;
using ulpbench::testing::product_row;
using ulpbench::testing::product_rows;
using ulpbench::testing::raced_rows;
using ulpbench::testing::run_of;
using ulpbench::testing::sum_row;
using ulpbench::testing::with_interval;
using ulpbench::testing::with_split;

Results results_with(const std::vector<Row>& more = {}) { return {{run_of(product_rows()), run_of(more)}}; }

std::vector<std::string> ranked(const Results& results, const Budget& budget, const ProblemQuery& query = {}) {
  std::vector<std::string> names;
  for (const Row& row : pick(results, query, budget).ranking) names.push_back(row.variant);
  return names;
}

std::string refusal(const Results& results, const ProblemQuery& query) {
  try {
    return "accepted: " + std::to_string(pick(results, query, {.max_error = 1e-5}).ranking.size());
  } catch (const std::invalid_argument& error) {
    return error.what();
  }
}

TEST(PickVariant, RanksByTimeWithinAnErrorAndByErrorWithinATime) {
  EXPECT_THAT(ranked(results_with(), {.max_error = 1e-6}), ElementsAre("fp16x3", "tf32x3", "cublas-fp32"));
  EXPECT_THAT(ranked(results_with(), {.max_time_us = 260}), ElementsAre("fp16", "cublas-tf32", "tf32-trunc", "bf16"));
  EXPECT_THAT(ranked(results_with(), {.max_error = 5e-4, .max_time_us = 500}),
              ElementsAre("fp16", "cublas-tf32", "fp16x3"));
}

TEST(PickVariant, LeavesOutEmulatedRowsAndAdvisesAQuantisedWeight) {
  const Results results = results_with({product_row("mxfp4", 1, 0.1), product_row("int4-weights", 2, 0.1)});
  const Pick chosen = pick(results, {}, {.max_error = 0.5});
  EXPECT_EQ(chosen.ranking.front().variant, "int4-weights");
  EXPECT_THAT(ranked(results, {.max_time_us = 1.5}), ElementsAre());
  EXPECT_THAT(advice_for(chosen.ranking.front()).python, HasSubstr("matmul(a, q.T"));
  EXPECT_THAT(advice_for(chosen.ranking.front()).python, HasSubstr(R"(q = ulpbench.quantize(w, "int4"))"));
}

TEST(PickVariant, GivesATieInSpeedToTheMoreAccurateAndSaysSo) {
  const Results sums{{run_of({sum_row("tree", 100, 3e-7), sum_row("fp64", 101.4, 3e-8), sum_row("exact", 102, 1e-8)})}};
  EXPECT_THAT(ranked(sums, {.max_error = 1e-6}), ElementsAre("fp64", "tree", "exact"));
  const Pick result = pick(sums, {}, {.max_error = 1e-6});
  EXPECT_THAT(result.ties, ElementsAre(::testing::Field(&Row::variant, "tree")));
  EXPECT_THAT(format_pick(result), HasSubstr("is fp64. It ties in speed with tree,"));
  EXPECT_THAT(format_pick(result), HasSubstr("more accurate, is exact."));
  EXPECT_THAT(format_pick(pick(sums, {}, {.max_error = 1e-7})), Not(HasSubstr("Nearly as fast")));
  EXPECT_THAT(ranked(sums, {.max_error = 1e-6, .max_time_us = 101}), ElementsAre("tree"));
  EXPECT_THAT(format_pick(pick(results_with(), {}, {.max_error = 1e-6})), Not(HasSubstr("ties")));
}

TEST(PickVariant, SaysWhenATimeLeavesOutQuantising) {
  const Results rows{{run_of({product_row("int4-weights", 10, 0.1), product_row("int8", 20, 0.01)})}};
  EXPECT_THAT(format_pick(pick(rows, {}, {.max_error = 1})), HasSubstr(R"(`q = ulpbench.quantize(w, "int4")`)"));
  EXPECT_THAT(format_pick(pick(rows, {}, {.max_error = 0.05})), Not(HasSubstr("leaves out quantising")));
}

TEST(PickVariant, TakesOverlappingIntervalsForATie) {
  for (const auto& [factor, winner] : {std::pair{1.02, "tree"}, {1.03, "fp64"}}) {
    const Results sums{{run_of(
        {with_interval(sum_row("tree", 100, 3e-7), factor), with_interval(sum_row("fp64", 105, 3e-8), factor)})}};
    EXPECT_EQ(ranked(sums, {.max_error = 1e-6}).front(), winner);
  }
}

TEST(PickVariant, WarnsOfATieThatOnlyAWideIntervalMakes) {
  const auto warnings = [](double time_us) {
    const Results sums{{run_of({sum_row("tree", 100, 3e-7), with_interval(sum_row("exact", time_us, 3e-8), 2)})}};
    return pick(sums, {}, {.max_error = 1e-6}).warnings;
  };
  EXPECT_THAT(warnings(190), ElementsAre(HasSubstr("the faster tree")));
  EXPECT_THAT(warnings(105), ElementsAre(HasSubstr("the faster tree")));
  EXPECT_THAT(warnings(102), IsEmpty());
  EXPECT_THAT(warnings(300), IsEmpty());
}

TEST(PickVariant, WarnsOfErrorsThatPoolFewDraws) {
  for (const auto& [draws, warnings] : {std::pair{2, 1U}, {16, 0U}}) {
    Row row = sum_row("tree", 100, 3e-7);
    row.draws = row.checked_elements = draws;
    EXPECT_EQ(pick({{run_of({row})}}, {}, {}).warnings.size(), warnings);
  }
}

TEST(PickVariant, GivesEqualErrorsWithinATimeToTheFaster) {
  const Results rows{{run_of({product_row("tf32-rna", 392, 2.9320e-4), product_row("tf32-rne", 327, 2.9321e-4),
                              product_row("bf16", 100, 3e-4)})}};
  EXPECT_THAT(ranked(rows, {.max_time_us = 400}), ElementsAre("tf32-rne", "tf32-rna", "bf16"));
}

TEST(PickVariant, WarnsOfAnotherTimerOnlyWhereThatMayDecide) {
  const auto warnings = [](double time_us, double error, const Budget& budget) {
    Row row = product_row("bf16", time_us, error);
    row.timer = io::kCuptiTimer;
    return pick({{run_of({product_row("fp16", 10, 1e-4), row})}}, {}, budget).warnings;
  };
  EXPECT_THAT(warnings(8, 1e-3, {.max_error = 1}), ElementsAre(HasSubstr("and fp16 had different timers")));
  EXPECT_THAT(warnings(12, 1e-3, {}), ElementsAre(HasSubstr("and bf16 had different timers")));
  EXPECT_THAT(warnings(5, 1e-3, {.max_error = 1}), IsEmpty());
  EXPECT_THAT(warnings(8, 1e-2, {.max_error = 1e-3}), IsEmpty());
}

TEST(PickVariant, WarnsOfAnOldErrorOfOneDraw) {
  std::vector rows{sum_row("tree", 100, 2e-8), sum_row("fp64", 100, 3e-8)};
  rows[0].checked_elements = 1;
  rows[1].checked_elements = rows[1].draws = 64;
  EXPECT_THAT(pick({{run_of(rows)}}, {}, {}).warnings, ElementsAre(HasSubstr("errors of tree rest on few elements")));
  rows[0].checked_elements = 64;
  EXPECT_THAT(pick({{run_of(rows)}}, {}, {}).warnings, IsEmpty());
}

TEST(PickVariant, GivesTheDatesOfTheRowsThatItRanks) {
  Results results = results_with({product_row("exact", 3000, 1e-8)});
  results.runs[0].context.date = "2026-03-01T10:00:00Z";
  results.runs[1].context.date = "2026-04-02T10:00:00Z";
  EXPECT_EQ(pick(results, {}, {.max_error = 1e-7}).date, "2026-04-02");
  EXPECT_EQ(pick(results, {}, {.max_error = 1}).date, "2026-03-01 to 2026-04-02");
}

TEST(MergedRepeats, MixNeitherTimersNorNumbersOfDraws) {
  std::vector rows{sum_row("tree", 7, 9e-7), sum_row("tree", 5, 1e-7), sum_row("tree", 7, 2e-7)};
  rows[1].timer = io::kCuptiTimer;
  rows[1].draws = rows[2].draws = 64;
  const Row merged = merge_repeats(pointers_to(rows));
  EXPECT_EQ(merged.time_us, 5);
  EXPECT_EQ(merged.rel_error, 2e-7);
}

TEST(PickVariant, SaysWhenItsWinnerHoldsOnlyWithinARange) {
  const Pick narrow = pick(results_with(), {}, {.max_error = 5e-4});
  EXPECT_EQ(narrow.ranking.at(0).variant, "fp16");
  EXPECT_EQ(narrow.range_limit, "values from 6.10e-05 to 6.55e+04");
  EXPECT_EQ(narrow.best_for_any_values.value_or(Row{}).variant, "cublas-tf32");
  EXPECT_THAT(format_pick(narrow), AllOf(HasSubstr("6.55e+04"), HasSubstr("any values")));
  EXPECT_THAT(
      pick(results_with({product_row("fp16-scaled", 1, 3e-4)}), {}, {.max_error = 5e-4}).range_limit.value_or(""),
      HasSubstr("2^28 of the largest in their row"));
  EXPECT_EQ(pick(results_with(), {}, {.max_error = 1e-6}).range_limit, std::nullopt);
}

TEST(PickVariant, TurnsToAnFp64ResultOnlyWhenNoFp32ResultWillDo) {
  std::vector rows = ulpbench::testing::far_end_rows();
  rows[0].rel_error = rows[0].source_rel_error = 2.5e-8;
  const Results results = results_with(rows);
  EXPECT_THAT(ranked(results, {.max_error = 1e-7}), ElementsAre("exact"));
  const Pick found = pick(results, {}, {.max_error = 1e-12});
  EXPECT_EQ(found.ranking.at(0).variant, "fp64-int8x11");
  EXPECT_THAT(found.assumed, ::testing::Contains("--result-dtype fp64"));
  EXPECT_THAT(ranked(results, {.max_error = 1e-12}, {.result_dtype = "fp32"}), IsEmpty());
  EXPECT_EQ(pick(results, {}, {.max_error = 1e-30}).closest.value_or(Row{}).variant, "fp64-int8x15");
}

TEST(MergedRepeats, HaveTheWorstOfEveryErrorWhicheverHasTheMedianTime) {
  std::vector rows{product_row("fp16", 10, 1e-4), product_row("fp16", 20, 1e-4), product_row("fp16", 30, 1e-4)};
  for (Row& row : rows) row.worst_row_error = row.max_abs_error = row.max_ulp_error = 1;
  rows[0].worst_row_error = rows[2].max_abs_error = rows[2].max_ulp_error = 7;
  const Row merged = merge_repeats(pointers_to(rows));
  EXPECT_EQ(merged.time_us, 20);
  EXPECT_THAT((std::vector{merged.worst_row_error, merged.max_abs_error, merged.max_ulp_error}), ::testing::Each(7));
}

TEST(UnreliableFigures, IncludeTheEnergyOfASharedGpu) {
  Row row = product_row("fp16", 10, 1e-4);
  row.joules = 2;
  EXPECT_EQ(without_unreliable_figures(row).joules, 2);
  EXPECT_EQ(without_unreliable_figures(contended(row)).joules, std::nullopt);
}

TEST(PickVariant, ListsTheFrontierWithoutABudget) {
  EXPECT_THAT(ranked(results_with(), {}), ElementsAre("bf16", "fp16", "fp16x3"));
}

TEST(PickVariant, NamesTheRunnerUpTheSourceAndHowToGetIt) {
  EXPECT_THAT(format_pick(pick(results_with(), {}, {.max_error = 5e-4})),
              AllOf(::testing::ContainsRegex("runner-up +cublas-tf32"), HasSubstr("Example GPU"),
                    HasSubstr("4096x4096x4096"), HasSubstr("GemmMethod::fp16"), HasSubstr("CUDA_R_16F"),
                    HasSubstr("out_dtype=torch.float32"), HasSubstr("tl.dot"), HasSubstr("jnp.matmul")));
}

TEST(PickVariant, PointsToTheVendorsBestWhenOnlyWeHaveTheWinner) {
  EXPECT_THAT(
      format_pick(pick(results_with(), {}, {.max_error = 1e-5})),
      AllOf(HasSubstr("GemmMethod::fp16x3"), HasSubstr("vendor's best  cublas-fp32"), HasSubstr("CUBLAS_COMPUTE_32F")));
}

TEST(PickVariant, SaysWhatComesClosest) {
  for (const auto& [budget, closest] : {std::pair{Budget{.max_error = 1e-9}, "fp16x3"},
                                        {Budget{.max_error = 0}, "fp16x3"},
                                        {Budget{.max_time_us = 1}, "bf16"},
                                        {Budget{.max_error = 2e-4, .max_time_us = 150}, "fp16"}}) {
    const Pick result = pick(results_with(), {}, budget);
    EXPECT_THAT(result.ranking, IsEmpty());
    EXPECT_EQ(result.closest.value().variant, closest);
  }
}

TEST(PickVariant, CanInsistOnTheSameBitsEveryRun) {
  Results sums{{run_of({sum_row("shuffle-atomic", 10, 1e-7), sum_row("shuffle", 11, 1e-7)})}};
  sums.runs[0].rows[0].result_spread = 3e-6;
  EXPECT_THAT(format_pick(pick(sums, {}, {.max_error = 1})), HasSubstr("differed by up to 3.00e-6"));
  EXPECT_THAT(ranked(sums, {.max_error = 1}), ElementsAre("shuffle-atomic", "shuffle"));
  EXPECT_THAT(ranked(sums, {.max_error = 1, .deterministic = true}), ElementsAre("shuffle"));
}

TEST(PickVariant, ChargesANarrowTypeForItsOwnRounding) {
  Row narrow = product_row("e4m3", 100, 1e-7);
  narrow.dtype = "e4m3";
  narrow.source_rel_error = 4e-2;
  EXPECT_EQ(ranked(results_with({narrow}), {.max_error = 1e-5}).front(), "fp16x3");
  EXPECT_EQ(ranked(results_with({narrow}), {.max_error = 0.1}).front(), "e4m3");
  EXPECT_EQ(ranked(results_with({narrow}), {.max_error = 0.1}, {.dtype = "fp32"}).front(), "bf16");
}

TEST(PickVariant, NeverRanksTypesWhoseInputsDiffer) {
  std::vector rows{product_row("fp16x3", 500, 1e-7), product_row("fp16", 100, 1e-7)};
  rows[0].dist = rows[1].dist = "wide";
  rows[1].dtype = "fp16";
  EXPECT_THAT(ranked({{run_of(rows)}}, {.max_error = 1}), ElementsAre("fp16x3"));
}

TEST(PickVariant, HoldsAVariantToItsWorstMeasurement) {
  Row other_seed = product_row("fp16x3", 500, 2e-6);
  other_seed.seed = 1;
  Row failed = product_row("tf32x3", 1000, 3e-7);
  failed.status = io::Status::failed;
  Row overflowed = product_row("fp16-acc16", 1, 0);
  overflowed.nonfinite = 3;
  const Results results = results_with({other_seed, failed, overflowed});
  EXPECT_THAT(ranked(results, {.max_error = 1e-6}), ElementsAre("cublas-fp32"));
  EXPECT_THAT(format_pick(pick(results, {}, {.max_error = 1e-6})), HasSubstr("Left out: tf32x3 (failed), fp16-acc16"));
}

TEST(PickVariant, NeverGoesByTheTimeOfAContendedRow) {
  const Results results = results_with({contended(product_row("bf16x3", 1, 1e-7))});
  EXPECT_THAT(ranked(results, {.max_error = 1e-6}), ElementsAre("fp16x3", "tf32x3", "cublas-fp32"));
  EXPECT_THAT(format_pick(pick(results, {}, {})),
              AllOf(HasSubstr("Warning  another process used the GPU during 1 of 8 rows"),
                    HasSubstr("Left out: bf16x3 (timed while another process used the GPU)")));
  EXPECT_THAT(refusal({{run_of({contended(with_split(product_row("fp16x3", 1, 1e-7), "2"))})}}, {}),
              AllOf(HasSubstr("another process"), HasSubstr("budget: fp16x3"), HasSubstr("--split-k 2 --out")));
}

TEST(PickVariant, TakesTheErrorOfAContendedRepeatButNotItsTime) {
  const Row slow = contended(product_row("fp16x3", 9000, 9e-7));
  const Row winner = pick(results_with({slow, slow}), {}, {.max_error = 1e-6}).ranking.at(0);
  EXPECT_EQ(winner.variant, "fp16x3");
  EXPECT_EQ(winner.time_us, 500);
  EXPECT_EQ(winner.time_spread_us, 5);
  EXPECT_EQ(winner.source_rel_error, 9e-7);
}

TEST(PickVariant, TakesEachSplitOfKForAVariantOfItsOwn) {
  const Results results = results_with({with_split(product_row("fp16x3", 400, 3e-7), "4"),
                                        with_split(product_row("tf32x3", 2000, 3e-7), "invariant"),
                                        with_split(product_row("tf32x3", 1000, 3e-7), "auto")});
  EXPECT_THAT(ranked(results, {.max_error = 5e-7}), ElementsAre("fp16x3", "fp16x3", "tf32x3", "tf32x3"));
  EXPECT_THAT(format_pick(pick(results, {}, {.max_error = 5e-7})),
              AllOf(::testing::StartsWith("The fastest"), HasSubstr("is fp16x3 (split-k 4).")));
  EXPECT_THAT(ranked(results, {.max_error = 1}, {.split_k = "invariant"}), ElementsAre("tf32x3"));
  EXPECT_THAT(refusal(results, {.split_k = "3"}), HasSubstr("--split-k 3 --out"));
  EXPECT_THAT(refusal(results, {.split_k = "some"}), HasSubstr("invariant"));
}

TEST(PickAdvice, CallsOurKernelAsItWasMeasured) {
  Row product = with_split(product_row("fp16x3", 1, 0), "4");
  product.result_dtype = "bf16";
  product.path = "mma";
  EXPECT_THAT(advice_for(product).cpp, HasSubstr(".result_type = Type::bf16, .path = Path::mma, .split_k = 4"));
  EXPECT_EQ(advice_for(product).python,
            R"(ulpbench.matmul(a, b, variant="fp16x3", result_dtype="bf16", path="mma", split_k=4))");
  product.split_k = "invariant";
  EXPECT_THAT(advice_for(product).cpp, HasSubstr(".split_k = kSplitInvariant"));
  EXPECT_THAT(advice_for(product).python, HasSubstr(R"(split_k="invariant")"));
  Row sum = sum_row("exact", 1, 0);
  sum.axis = 0;
  EXPECT_THAT(how_to_get(sum), HasSubstr(R"(PyTorch   `ulpbench.sum(x, variant="exact", axis=0)`)"));
  EXPECT_THAT(how_to_get(with_split(product_row("fp16x3", 1, 0), "auto")),
              AllOf(HasSubstr(R"(PyTorch   `ulpbench.matmul(a, b, variant="fp16x3")`)"), Not(HasSubstr("split_k"))));
}

TEST(PickAdvice, PassesTheScalesOfOperandsThatCameQuantised) {
  Row row = product_row("e4m3-block", 1, 0);
  EXPECT_THAT(advice_for(row).python, Not(HasSubstr("scale_a")));
  row.dtype = "e4m3";
  EXPECT_THAT(advice_for(row).python, HasSubstr("scale_a=sa, scale_b=sb"));
  EXPECT_THAT(advice_for(row).cpp, HasSubstr(".scales_a = sa, .scales_b = sb"));
}

TEST(PickAdvice, NeverNarrowsTermsInFp64ToFp32) {
  for (const char* variant : {"atomic", "shuffle-atomic", "shuffle", "tree", "cub"}) {
    Row row = sum_row(variant, 1, 0);
    row.dtype = "fp64";
    EXPECT_THAT(how_to_get(row), AllOf(HasSubstr("double"), Not(HasSubstr("float32")))) << variant;
    EXPECT_THAT(advice_for(row).python, HasSubstr(R"(result_dtype="fp32")"));
  }
}

TEST(PickProblem, ChoosesAmongTheImplementationsOfOneRacedFunction) {
  const Results results = results_with(raced_rows());
  EXPECT_THAT(ranked(results, {.max_error = 1}, {.function = "attention"}), ElementsAre("flash", "plain"));
  EXPECT_THAT(format_pick(pick(results, {.function = "softmax"}, {.max_error = 1})),
              AllOf(HasSubstr("softmax 8x128"), HasSubstr("the host's CPU"), HasSubstr("is numpy.")));
  EXPECT_THAT(refusal({{run_of(raced_rows())}}, {}), HasSubstr("--function: attention, softmax"));
  EXPECT_THAT(refusal(results, {.function = "norm"}),
              AllOf(HasSubstr("they have: attention, softmax"), HasSubstr("ulpbench.race(implementations, norm")));
  EXPECT_THAT(refusal(results, {.op = "sum", .function = "softmax"}), HasSubstr("--function applies only to"));
}

TEST(PickProblem, GivesTheCommandForWhatWasNotMeasured) {
  const Results results = results_with();
  EXPECT_THAT(refusal(results, {.shape = "512x512x512", .dist = "uniform"}),
              HasSubstr("ulpbench run gemm --shape 512x512x512 --dist uniform --out"));
  EXPECT_THAT(refusal(results, {.arch = "ampere"}),
              HasSubstr("ulpbench run gemm --shape 4096x4096x4096 --arch ampere"));
  EXPECT_THAT(refusal(results, {.shape = "64x8", .axis = "0"}), HasSubstr("ulpbench run sum --shape 64x8 --axis 0"));
  EXPECT_THAT(refusal(results, {.device = "A100"}), HasSubstr("they have: Example GPU"));
}

TEST(PickProblem, KeepsTheSettingsOfTheUsersRowsInThatCommand) {
  Row row = ulpbench::testing::sustained(product_row("bf16", 10, 1e-3));
  row.dist = "wide";
  row.layout = "nn";
  row.dtype = row.result_dtype = "bf16";
  Results results{{run_of({row})}};
  EXPECT_THAT(refusal(results, {.shape = "8x8x8"}),
              HasSubstr("8x8x8 --dist wide --dtype bf16 --result-dtype bf16 --layout nn --timing sustained --out"));
  EXPECT_THAT(refusal(results, {.dtype = "fp16"}), HasSubstr("--dtype fp16 --layout nn"));
  EXPECT_THAT(refusal(results, {.op = "sum", .shape = "8x8x8"}), HasSubstr("run sum --shape 8x8x8 --out"));
  results.shipped = true;
  EXPECT_THAT(refusal(results, {.shape = "8x8x8"}), HasSubstr("8x8x8 --dist normal --out"));
}

TEST(PickProblem, KeepsAnAxisInThatCommandOnlyForAShapeOfTheSameRank) {
  Row row = sum_row("tree", 1, 0);
  row.shape = "64x8";
  row.axis = 1;
  const Results results{{run_of({row})}};
  EXPECT_THAT(refusal(results, {.shape = "9x9"}), HasSubstr("--shape 9x9 --axis 1 --out"));
  EXPECT_THAT(refusal(results, {.shape = "81"}), HasSubstr("--shape 81 --out"));
}

TEST(PickProblem, RefusesMalformedValuesWithTheValidOnes) {
  EXPECT_THAT(refusal(results_with(), {.op = "conv"}), HasSubstr("affine"));
  EXPECT_THAT(refusal(results_with(), {.dist = "gauss"}), HasSubstr("uniform"));
  EXPECT_THAT(refusal(results_with(), {.op = "gemm", .shape = "64x64"}), HasSubstr("MxNxK"));
}

TEST(PickProblem, AsksWhichOfSeveralDevicesOrShapes) {
  const Results cards{{run_of(product_rows(), "H100"), run_of({product_row("bf16", 1, 1e-9)}, "H200")}};
  EXPECT_THAT(refusal(cards, {}), HasSubstr("--device: H100, H200"));
  EXPECT_THAT(ranked(cards, {.max_error = 2e-7}, {.device = "h100"}), ElementsAre("fp16x3"));
  const Results shapes{{run_of({product_row("a", 1, 0, "8x8x8"), product_row("b", 1, 0, "9x9x9")})}};
  EXPECT_THAT(refusal(shapes, {}), HasSubstr("--shape: 8x8x8, 9x9x9"));
  EXPECT_THAT(ranked(shapes, {.max_error = 1}, {.shape = "9x9x9"}), ElementsAre("b"));
}

TEST(PickProblem, SaysWhatItAssumed) {
  Results results = results_with({product_row("small", 1, 0, "8x8x8"), sum_row("tree", 1, 0)});
  results.shipped = true;
  EXPECT_THAT(format_pick(pick(results, {}, {.max_error = 1e-5})),
              AllOf(HasSubstr("is fp16x3"), HasSubstr("shipped"), HasSubstr("--shape 4096x4096x4096")));
}

TEST(PickProblem, NeverTakesAShippedSumOrOtherDistributionForTheProduct) {
  Row sum = sum_row("tree", 1, 0);
  sum.shape = "8x8x8";
  Row uniform = product_row("fp16", 1, 0, "9x9x9");
  uniform.dist = "uniform";
  Results results = results_with({sum, uniform});
  results.shipped = true;
  EXPECT_THAT(refusal(results, {.shape = "8x8x8"}), HasSubstr("ulpbench run gemm --shape 8x8x8"));
  EXPECT_THAT(refusal(results, {.shape = "9x9x9"}), HasSubstr("--shape 9x9x9 --dist normal"));
}

TEST(PickProblem, CannotNameTheFastestFromTheReplay) {
  std::vector rows = product_rows();
  for (Row& row : rows) {
    row.backend = "model";
    row.time_us.reset();
  }
  EXPECT_THAT(
      refusal({{run_of(rows)}}, {}),
      AllOf(HasSubstr("no times"), HasSubstr("budget: fp16x3, tf32x3, cublas-fp32\n"), HasSubstr("ulpbench run gemm")));
}

}  // namespace
}  // namespace ulpbench::report
