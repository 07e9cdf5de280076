// Layers, timings and batch invariance in `pick`, `compare` and the figures.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "report/compare.hpp"
#include "report/pick.hpp"
#include "report/report.hpp"
#include "tests/report/special_rows.hpp"
#include "tools/tables/figures.hpp"

namespace ulpbench::report {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using ulpbench::testing::product_row;
using ulpbench::testing::product_rows;
using ulpbench::testing::run_of;
using ulpbench::testing::sustained;
using ulpbench::testing::two_layers;
using ulpbench::testing::with_split;

const Results kLayers{{run_of(two_layers())}};

auto refuses(const std::string& words) { return ::testing::ThrowsMessage<std::invalid_argument>(HasSubstr(words)); }

TEST(PickLayers, GoesByTheTotalTimeAndTheWorstError) {
  const Pick loose = pick(kLayers, {.tokens = "16"}, {.max_error = 0.04});
  EXPECT_EQ(loose.winner()->variant, "e4m3");
  EXPECT_EQ(loose.winner()->time_us, 90);
  EXPECT_EQ(pick(kLayers, {.tokens = "16"}, {.max_error = 0.03}).winner()->time_us, 180);
  EXPECT_EQ(pick(kLayers, {.layers = {"256x128"}, .tokens = "2^6"}, {.max_error = 0.03}).winner()->time_us, 480);
  EXPECT_EQ(nlohmann::json::parse(pick_as_json(loose))["layer_totals"][0]["pass_times_us"]["input-gradient"], 60);
}

TEST(PickLayers, TakesTheProductsIntervalsForATieOfTheirTotals) {
  for (const auto& [factor, winner] : {std::pair{1.01, "e4m3"}, {1.03, "bf16"}}) {
    std::vector rows = ulpbench::testing::layer_rows("e4m3", 100, 2e-2, 128, 256, 16);
    std::ranges::copy(ulpbench::testing::layer_rows("bf16", 104, 1e-3, 128, 256, 16), std::back_inserter(rows));
    for (Row& row : rows) row = ulpbench::testing::with_interval(row, factor);
    EXPECT_EQ(pick({{run_of(rows)}}, {}, {.max_error = 1}).winner()->variant, winner);
  }
}

TEST(PickLayers, SaysWhatAVariantLacksAndLetsItWinWhereItLacksNothing) {
  EXPECT_THAT(format_pick(pick(kLayers, {.tokens = "16"}, {.max_error = 1})),
              HasSubstr("cublas-e4m3: it lacks the input-gradient of 128x256 (unsupported)"));
  EXPECT_EQ(pick(kLayers, {.tokens = "16", .pass = "forward"}, {.max_error = 1}).winner()->variant, "cublas-e4m3");
}

TEST(PickLayers, MarksTheTotalOfAnEmulatedVariant) {
  std::vector rows = ulpbench::testing::layer_rows("mxfp4", 10, 0.1, 128, 256, 16);
  for (Row& row : rows) row.message = "emulated";
  EXPECT_THAT(format_pick(pick({{run_of(rows)}}, {}, {})), HasSubstr("  mxfp4: emulated\n"));
}

TEST(PickLayers, SaysWhichLayerLacksPasses) {
  Results results = kLayers;
  std::erase_if(results.runs[0].rows, [](const Row& row) { return row.layer == "128x256" && row.pass != "forward"; });
  EXPECT_THAT(pick(results, {.tokens = "16"}, {}).problem, ::testing::EndsWith("sustained, only forward of 128x256"));
  EXPECT_THAT(page_data(results), AllOf(HasSubstr("128x256, fp32"), Not(HasSubstr("128x256 + 256x128"))));
}

TEST(PickLayers, GivesNoTotalIfAProductWasContended) {
  Results results = kLayers;
  results.runs[0].rows[4].contended = true;
  EXPECT_EQ(pick(results, {.tokens = "16"}, {.max_error = 1}).winner()->variant, "bf16");
}

TEST(PickLayers, AsksForTheTokensAndSaysHowToMeasureWhatIsMissing) {
  EXPECT_THAT([] { pick(kLayers, {}, {}); }, refuses("choose one with --tokens: 16, 64"));
  EXPECT_THAT([] { pick(kLayers, {.layers = {"8x8"}, .tokens = "16"}, {}); }, refuses("gemm --layer 8x8 --tokens 16"));
  EXPECT_THAT([] { pick(kLayers, {.pass = "back"}, {}); }, refuses("--pass back"));
}

TEST(PickLayers, MeasuresAMissingLayerAsTheOthersWereMeasured) {
  std::vector rows = two_layers();
  for (io::Row& row : rows) row.dtype = row.result_dtype = "bf16";
  const std::string settings = " --dtype bf16 --result-dtype bf16 --timing sustained --out";
  const Results own{{run_of(rows)}};
  EXPECT_THAT([&] { pick(own, {.tokens = "9"}, {}); }, refuses("--layer 128x256,256x128 --tokens 9" + settings));
  const Results shipped{{run_of(rows), run_of(product_rows())}, true};
  EXPECT_THAT([&] { pick(shipped, {.layers = {"8x8"}}, {}); },
              refuses("--layer 8x8 --tokens N --dist normal" + settings));
}

TEST(PickLayers, KnowsAPassAndThePlainProductOfItsShapeAsOne) {
  const ProblemQuery by_layer{.layers = {"128x256"}, .tokens = "16", .pass = "forward"};
  const ProblemQuery by_shape{.shape = "16x256x128"};
  const auto winner = [](const Results& results, const ProblemQuery& query) {
    return pick(results, query, {.max_error = 1}).winner()->variant;
  };
  for (const auto& [time_us, fastest] : {std::pair{1.0, "int8"}, {99.0, "cublas-e4m3"}}) {
    const io::Run plain = run_of({sustained(product_row("int8", time_us, 1e-2, "16x256x128"))});
    EXPECT_EQ(winner({{plain}}, by_layer), "int8");
    EXPECT_EQ(winner({{plain, kLayers.runs[0]}}, by_layer), fastest);
    EXPECT_EQ(winner({{plain, kLayers.runs[0]}}, by_shape), fastest);
  }
}

TEST(PickLayers, TakesNoPlainProductOfAnotherTimingOrLayout) {
  io::Row other_layout = sustained(product_row("int8", 1, 1e-2, "16x256x128"));
  other_layout.layout = "nn";
  const Results results{{run_of({product_row("int8", 1, 1e-2, "16x256x128"), other_layout}), kLayers.runs[0]}};
  EXPECT_EQ(
      pick(results, {.layers = {"128x256"}, .tokens = "16", .pass = "forward"}, {.max_error = 1}).winner()->variant,
      "cublas-e4m3");
}

TEST(PickTiming, KeepsToColdPlainProductsUnlessAsked) {
  const Results results{
      {run_of(two_layers()), run_of({sustained(product_row("tf32x3", 1, 3e-7))}), run_of(product_rows())}, true};
  EXPECT_EQ(pick(results, {}, {.max_error = 1e-5}).winner()->variant, "fp16x3");
  EXPECT_EQ(pick(results, {.timing = "sustained"}, {.max_error = 1e-5}).winner()->variant, "tf32x3");
}

TEST(PickInvariant, TakesOnlyWhatIsPromised) {
  std::vector rows{with_split(product_row("bf16", 10, 1e-3), "auto"), product_row("cublas-bf16", 11, 1e-3)};
  rows[0].batch_invariant = false;
  const Budget budget{.max_error = 1, .invariant = true};
  EXPECT_THAT(format_pick(pick({{run_of(rows)}}, {}, budget)),
              AllOf(HasSubstr("no batch-invariant variant"), HasSubstr("--split-k invariant")));
  rows.push_back(with_split(product_row("bf16", 12, 1e-3), "invariant"));
  rows[2].batch_invariant = true;
  EXPECT_EQ(pick({{run_of(rows)}}, {}, budget).winner()->time_us, 12);
}

io::Row promising(io::Row row) {
  row.batch_invariant = true;
  return row;
}

TEST(PickInvariant, TurnsToTheTimingThatHasSuchRowsAndLimitsItsPromise) {
  const std::vector rows{product_row("bf16", 10, 1e-3),
                         promising(sustained(with_split(product_row("bf16", 12, 1e-3), "invariant")))};
  EXPECT_THAT(
      format_pick(pick({{run_of(rows)}}, {}, {.max_error = 1, .invariant = true})),
      AllOf(HasSubstr("--timing sustained"), HasSubstr("Only ulpbench's own calls"), Not(HasSubstr("lack it"))));
}

TEST(PickInvariant, WarnsWhenOnlyTheExactProductCouldCompete) {
  const std::vector rows{product_row("bf16", 10, 1e-3), promising(product_row("exact", 99, 3e-8))};
  EXPECT_THAT(pick({{run_of(rows)}}, {}, {.max_error = 1, .invariant = true}).warnings,
              ::testing::ElementsAre(HasSubstr("--split-k invariant")));
}

TEST(PickInvariant, NamesTheVariantThatLacksSuchARowThoughAnotherHasOne) {
  const std::vector rows{product_row("bf16", 10, 1e-3), product_row("int4-weights", 4, 0.1),
                         promising(with_split(product_row("bf16", 12, 1e-3), "invariant"))};
  EXPECT_THAT(pick({{run_of(rows)}}, {}, {.max_error = 1, .invariant = true}).warnings,
              ::testing::ElementsAre(HasSubstr("invariant, int4-weights may")));
  EXPECT_THAT(pick({{run_of(rows)}}, {}, {.max_error = 0.01, .invariant = true}).warnings, ::testing::IsEmpty());
}

TEST(PickInvariant, RefusesWithACommandThatMeasuresSuchRows) {
  const Budget budget{.max_error = 1, .invariant = true};
  std::vector rows{product_row("bf16", 10, 1e-3), promising(product_row("exact", 99, 3e-8))};
  for (io::Row& row : rows) row.time_us.reset();
  const Results results{{run_of(rows)}};
  EXPECT_THAT([&] { pick(results, {}, budget); }, AllOf(refuses("budget: exact\n"), refuses("--split-k invariant")));
  EXPECT_THAT([&] { pick(results, {.shape = "7x7x7"}, budget); }, refuses("7x7x7 --split-k invariant"));
  EXPECT_THAT([&] { pick(results, {.op = "sum"}, budget); }, refuses("--invariant applies only to --op gemm"));
}

TEST(PickInvariant, SaysWhatToMeasureWhenTheClosestRowIsTheVendors) {
  const std::vector rows{with_split(product_row("bf16", 10, 1e-3), "auto"), product_row("cublas-fp64", 99, 1e-8)};
  EXPECT_THAT(format_pick(pick({{run_of(rows)}}, {}, {.max_error = 1, .invariant = true})),
              AllOf(HasSubstr("closest is cublas-fp64"), HasSubstr("--split-k invariant")));
}

TEST(CompareTimings, MatchesAnOlderFileWithTheColdRows) {
  io::Row cold = product_row("bf16", 10, 1e-3);
  const std::array before{run_of({cold})};
  cold.timing = "cold";
  const RunComparison comparison =
      compare(before, std::array{run_of({sustained(product_row("bf16", 99, 1e-3)), cold})}, {});
  EXPECT_FALSE(comparison.regressed());
  EXPECT_EQ(comparison.common_rows, 1);
}

TEST(LayerFigures, GiveTotalsAndStayOutOfTheColdTables) {
  const std::array runs{run_of(two_layers()), run_of({sustained(product_row("tf32x3", 1, 3e-7))})};
  EXPECT_THAT(tools::markdown_figures("layer-totals tokens=16", runs),
              AllOf(HasSubstr("| `bf16` | 30.0 us | 60.0 us | 90.0 us | 180 us | 2.00e-3 |"),
                    HasSubstr("| `cublas-e4m3` | 7.50 us | none | none |  |  |")));
  EXPECT_THAT(tools::markdown_figures("rows", runs), AllOf(HasSubstr("| sustained |"), Not(HasSubstr("bf16"))));
  EXPECT_EQ(tools::markdown_figures("gemm", runs) + tools::markdown_figures("headline", runs), "");
}

TEST(LayerFigures, GiveTheGeometricMeanAndTheCostOfInvariance) {
  std::vector<io::Row> rows;
  for (const auto& [shape, split, ratio] : {std::tuple{"16x8x8", "auto", 4.0},
                                            {"16x8x9", "auto", 1.0},
                                            {"16x8x8", "invariant", 2.0},
                                            {"16x8x9", "invariant", 0.5}}) {
    rows.push_back(with_split(product_row("bf16", 10, 1e-3, shape), split));
    rows.back().speed_vs_peer = ratio;
  }
  EXPECT_THAT(tools::markdown_figures("ratios-by-tokens", std::array{run_of(rows)}),
              HasSubstr("| 16 | 2.00× | 1.00× | 1.00× | 0.50× | 2.00× |"));
}

}  // namespace
}  // namespace ulpbench::report
