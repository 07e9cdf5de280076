#include "report/compare.hpp"

#include <gmock/gmock.h>

#include <array>
#include <functional>

#include "tests/report/special_rows.hpp"

namespace ulpbench::report {
namespace {

using io::Row;
using io::Status;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Pair;
using ulpbench::testing::contended;
using ulpbench::testing::product_row;
using ulpbench::testing::product_rows;
using ulpbench::testing::run_of;
using ulpbench::testing::sum_row;
using ulpbench::testing::with_interval;

constexpr bool kRegression = true;
constexpr bool kTolerated = false;

std::vector<std::pair<ChangeKind, bool>> kinds_of(const RunComparison& comparison) {
  std::vector<std::pair<ChangeKind, bool>> kinds;
  kinds.reserve(comparison.changes.size());
  for (const RowChange& change : comparison.changes) kinds.emplace_back(change.kind, change.regression);
  return kinds;
}

auto changes(const Row& before, const std::function<void(Row&)>& alter, const Thresholds& thresholds = {}) {
  Row after = before;
  alter(after);
  return kinds_of(compare(std::array{run_of({before})}, std::array{run_of({after})}, thresholds));
}

auto only(ChangeKind kind, bool regression) { return ElementsAre(Pair(kind, regression)); }
auto time_becomes(double time_us) {
  return [=](Row& row) { row.time_us = time_us; };
}
auto error_becomes(double error) {
  return [=](Row& row) { row.rel_error = row.source_rel_error = error; };
}
void hash_changes(Row& row) { row.result_hash = io::Hash{2}; }

const Row kRow = product_row("fp16", 1000, 1e-4);  // Its spread is 10 µs.

TEST(Compare, JudgesTimeBeyondTheNoise) {
  EXPECT_THAT(changes(kRow, time_becomes(1030)), IsEmpty());
  EXPECT_THAT(changes(kRow, time_becomes(1110)), only(ChangeKind::slower, kTolerated));
  EXPECT_THAT(changes(kRow, time_becomes(1120)), only(ChangeKind::slower, kRegression));
  EXPECT_THAT(changes(kRow, time_becomes(1030), {.max_slowdown = 0.01}), only(ChangeKind::slower, kRegression));
  EXPECT_THAT(changes(kRow, time_becomes(500)), only(ChangeKind::faster, kTolerated));
}

TEST(Compare, AllowsMoreForANoisyRowAndForTheTimersOwnNoise) {
  Row noisy = kRow;
  noisy.time_spread_us = 200;
  EXPECT_THAT(changes(noisy, time_becomes(1250)), IsEmpty());
  EXPECT_THAT(changes(product_row("fp16", 3, 1e-4), time_becomes(3.5)), IsEmpty());
}

TEST(Compare, AllowsForAnIntervalThatIsWiderThanTheSpread) {
  EXPECT_THAT(changes(with_interval(kRow, 1.15), time_becomes(1200)), IsEmpty());
  EXPECT_THAT(changes(with_interval(kRow, 1.01), time_becomes(1200)), only(ChangeKind::slower, kRegression));
}

RunComparison compare_rows(const std::vector<Row>& before, const std::vector<Row>& after) {
  return compare(std::array{run_of(before)}, std::array{run_of(after)}, {});
}

TEST(Compare, WarnsOfASlowdownThatOnlyALargeNoiseExcuses) {
  const auto warnings = [](double time_us, double factor) {
    return compare_rows({kRow}, {with_interval(product_row("fp16", time_us, 1e-4), factor)}).warnings;
  };
  EXPECT_THAT(warnings(1400, 1.6), ElementsAre(HasSubstr("1 of 1 rows grew by more than --max-slowdown")));
  EXPECT_THAT(warnings(1050, 1.6), IsEmpty());
  EXPECT_THAT(warnings(1110, 1.01), IsEmpty());
  EXPECT_THAT(warnings(5000, 1.2), IsEmpty());  // That is a regression.
}

TEST(Compare, NeverHoldsOneTimerAgainstAnother) {
  Row after = product_row("fp16", 2000, 1e-4);
  after.timer = io::kCuptiTimer;
  for (const Row& row : {after, contended(after)}) {
    const RunComparison comparison = compare_rows({kRow}, {row});
    EXPECT_THAT(comparison.changes, IsEmpty());
    EXPECT_FALSE(comparison.regressed());
    EXPECT_THAT(comparison.warnings,
                ::testing::Contains(HasSubstr("1 of 1 rows, whose two sides had different timers")));
  }
  after.timer = io::kEventTimer;  // That of a file which names none.
  EXPECT_THAT(kinds_of(compare_rows({kRow}, {after})), only(ChangeKind::slower, kRegression));
}

TEST(Compare, DoesNotPassWhenEveryTimeWasContended) {
  const RunComparison spoiled = compare_rows({kRow}, {contended(kRow)});
  EXPECT_TRUE(spoiled.regressed());
  EXPECT_THAT(format_comparison(spoiled, 10),
              ::testing::AllOf(::testing::StartsWith("NO PASS"), ::testing::Not(HasSubstr("No regression"))));
  const Row other = product_row("bf16", 10, 1e-3);
  EXPECT_FALSE(compare_rows({kRow, other}, {contended(kRow), other}).regressed());
}

TEST(Compare, PassesRowsWithoutTimesWithAWarning) {
  Row replayed = kRow;
  replayed.backend = "model";
  replayed.time_us.reset();
  const RunComparison comparison = compare_rows({replayed}, {replayed});
  EXPECT_FALSE(comparison.regressed());
  EXPECT_THAT(comparison.warnings, ElementsAre(HasSubstr("times were not compared in 1 of 1 rows, which have none")));
  EXPECT_THAT(format_comparison(comparison, 10), ::testing::StartsWith("No regression, but no time was compared."));
}

TEST(Compare, HoldsErrorsOnlyAgainstThoseOfAsManyDrawsButBitsAlways) {
  Row pooled = product_row("fp16", 1000, 1e-3);
  pooled.draws = 64;
  hash_changes(pooled);
  const RunComparison comparison = compare_rows({kRow}, {pooled});
  EXPECT_THAT(kinds_of(comparison), only(ChangeKind::bits, kTolerated));
  EXPECT_THAT(comparison.warnings, ElementsAre(HasSubstr("different numbers of draws")));
  EXPECT_THAT(changes(pooled, error_becomes(1e-2)), only(ChangeKind::less_accurate, kRegression));
  pooled.draws = 1;  // That of a file which gives no number.
  EXPECT_TRUE(compare_rows({kRow}, {pooled}).regressed());
}

TEST(Compare, FailsAResultThatBrokeWhateverItsDraws) {
  Row pooled = kRow;
  pooled.draws = 64;
  EXPECT_THAT(format_comparison(compare_rows({kRow}, {pooled}), 10), HasSubstr("Errors not compared: 1."));
  pooled.rel_error = pooled.source_rel_error = std::nullopt;
  EXPECT_THAT(kinds_of(compare_rows({kRow}, {pooled})), only(ChangeKind::stopped_working, kRegression));
  pooled.nonfinite = 1;
  EXPECT_FALSE(compare_rows({kRow}, {pooled}).regressed());  // The first draw has the same bits.
  hash_changes(pooled);
  EXPECT_TRUE(compare_rows({kRow}, {pooled}).regressed());
}

TEST(Compare, JudgesOnlyTheTimeOfRowsWhoseOperandsCameFromAnotherGenerator) {
  Row after = product_row("fp16", 2000, 1e-3);
  after.result_hash = io::Hash{2};
  after.generator = 2;
  const RunComparison comparison = compare(std::array{run_of({kRow})}, std::array{run_of({after})}, {});
  EXPECT_THAT(kinds_of(comparison), only(ChangeKind::slower, kRegression));
  EXPECT_THAT(comparison.warnings, ElementsAre(HasSubstr("not compared in 1 of 1 rows")));
  EXPECT_THAT(changes(after, error_becomes(1)), only(ChangeKind::less_accurate, kRegression));
}

TEST(Compare, JudgesErrorButNotASpreadsheetsRounding) {
  EXPECT_THAT(changes(kRow, error_becomes(1.004e-4), {.max_error_growth = 0}), IsEmpty());
  EXPECT_THAT(changes(kRow, error_becomes(1.05e-4)), only(ChangeKind::less_accurate, kTolerated));
  EXPECT_THAT(changes(kRow, error_becomes(2e-4)), only(ChangeKind::less_accurate, kRegression));
  EXPECT_THAT(changes(kRow, error_becomes(2e-4), {.max_error_growth = 1.5}),
              only(ChangeKind::less_accurate, kTolerated));
  EXPECT_THAT(changes(kRow, error_becomes(0)), only(ChangeKind::more_accurate, kTolerated));
  EXPECT_THAT(changes(product_row("exact", 1, 0), error_becomes(1e-9)), only(ChangeKind::less_accurate, kRegression));
  EXPECT_THAT(changes(kRow, [](Row& row) { row.nonfinite = 1; }), only(ChangeKind::less_accurate, kRegression));
}

TEST(Compare, LetsAtomicsWanderWithinTheirSpread) {
  Row atomic = sum_row("atomic", 100, 1e-7);
  atomic.distinct_results = 20;
  atomic.result_spread = 1e-5;
  EXPECT_THAT(changes(atomic, error_becomes(2e-5)), IsEmpty());
  EXPECT_THAT(changes(atomic, hash_changes, {.fail_on_bits = true}), IsEmpty());
  EXPECT_THAT(changes(atomic, error_becomes(1e-3)), only(ChangeKind::less_accurate, kRegression));
}

TEST(Compare, FailsOnBitsOnlyWhenAsked) {
  EXPECT_THAT(changes(kRow, hash_changes), only(ChangeKind::bits, kTolerated));
  EXPECT_THAT(changes(kRow, hash_changes, {.fail_on_bits = true}), only(ChangeKind::bits, kRegression));
  EXPECT_THAT(changes(kRow, [](Row& row) { row.distinct_results = 2; }, {.fail_on_bits = true}),
              only(ChangeKind::bits, kRegression));
}

/// One row under two algorithms of `--cublas best`. The second has other bits and twice the error.
std::pair<Row, Row> two_winners_of_the_cublas_race() {
  Row before = product_row("cublas-fp32", 1000, 5e-7);
  before.cublas_mode = "best";
  before.algorithm = "split 4";
  Row after = before;
  after.algorithm = "split 1";
  hash_changes(after);
  error_becomes(1e-6)(after);
  return {before, after};
}

TEST(Compare, ExcusesAnotherWinnerOfTheCublasRaceOnlyWithinOneVersion) {
  const auto [before, after] = two_winners_of_the_cublas_race();
  std::array new_runs{run_of({after})};
  EXPECT_FALSE(compare(std::array{run_of({before})}, new_runs, {.fail_on_bits = true}).regressed());
  new_runs[0].context.cublas_version = "14.0.0";
  EXPECT_THAT(kinds_of(compare(std::array{run_of({before})}, new_runs, {.fail_on_bits = true})),
              ElementsAre(Pair(ChangeKind::less_accurate, kRegression), Pair(ChangeKind::bits, kRegression)));
}

TEST(Compare, ExcusesAnotherWinnerOfTheCublasRaceInAnyRepeat) {
  auto [usual, other] = two_winners_of_the_cublas_race();
  other.time_us = 1001;
  const std::array repeats{run_of({usual}), run_of({usual}), run_of({other})};
  EXPECT_FALSE(compare(std::array{run_of({usual})}, repeats, {.fail_on_bits = true}).regressed());
}

TEST(Compare, CountsARowThatStoppedWorkingButNotOneThatNeverDid) {
  for (const Status status : {Status::failed, Status::unsupported}) {
    Row broken = kRow;
    broken.status = status;
    EXPECT_THAT(changes(kRow, [&](Row& row) { row = broken; }), only(ChangeKind::stopped_working, kRegression));
    EXPECT_THAT(changes(broken, [](Row&) {}), IsEmpty());
    EXPECT_THAT(changes(broken, [](Row& row) { row = kRow; }), only(ChangeKind::repaired, kTolerated));
  }
  EXPECT_THAT(changes(kRow, [](Row& row) { row.time_us.reset(); }), only(ChangeKind::stopped_working, kRegression));
  EXPECT_THAT(changes(kRow, [](Row& row) { row.rel_error.reset(); }), only(ChangeKind::stopped_working, kRegression));
}

TEST(Compare, CountsALostRowAndNothingInCommon) {
  EXPECT_THAT(changes(kRow, [](Row& row) { row.seed = 5; }),
              ElementsAre(Pair(ChangeKind::missing, kRegression), Pair(ChangeKind::added, kTolerated)));
  const RunComparison empty = compare(std::array{run_of({})}, std::array{run_of({kRow})}, {});
  EXPECT_TRUE(empty.regressed());
  EXPECT_THAT(format_comparison(empty, 10), HasSubstr("no rows in common"));
}

TEST(Compare, WarnsOfAnotherDeviceOrClock) {
  const std::array before{run_of(product_rows(), "H100")};
  EXPECT_THAT(compare(before, before, {}).warnings, IsEmpty());
  std::array after{run_of(product_rows(), "H200")};
  after[0].context.peak_sm_clock_mhz = 1755;
  after[0].rows[2].sm_clock_mhz = 1200;
  const RunComparison comparison = compare(before, after, {});
  EXPECT_THAT(comparison.warnings,
              ElementsAre(HasSubstr("H100 -> H200"), HasSubstr("1980 -> 1755"), HasSubstr("1500 -> 1200")));
  EXPECT_FALSE(comparison.regressed());
}

TEST(Compare, WarnsOfChangedEmulationVariables) {
  std::array after{run_of({kRow})};
  after[0].context.cublas_emulation = "CUBLAS_EMULATE_SINGLE_PRECISION=1";
  EXPECT_THAT(compare(std::array{run_of({kRow})}, after, {}).warnings,
              ElementsAre(HasSubstr("none -> CUBLAS_EMULATE_SINGLE_PRECISION=1")));
}

TEST(Compare, JudgesTheBitsOfAContendedRowButNotItsTime) {
  Row slow = contended(product_row("fp16", 5000, 1e-4));
  EXPECT_THAT(changes(kRow, [&](Row& row) { row = slow; }), only(ChangeKind::contended, kTolerated));
  EXPECT_THAT(changes(slow, [](Row& row) { row = kRow; }), only(ChangeKind::contended, kTolerated));
  EXPECT_THAT(compare(std::array{run_of({kRow})}, std::array{run_of({slow, slow, kRow})}, {}).changes, IsEmpty());
  hash_changes(slow);
  const RunComparison comparison =
      compare(std::array{run_of({kRow})}, std::array{run_of({slow})}, {.fail_on_bits = true});
  EXPECT_THAT(kinds_of(comparison),
              ElementsAre(Pair(ChangeKind::contended, kTolerated), Pair(ChangeKind::bits, kRegression)));
  EXPECT_THAT(comparison.warnings, ElementsAre(HasSubstr("in NEW, another process used the GPU")));
  EXPECT_THAT(format_comparison(comparison, 10), HasSubstr("Times not compared: 1."));
}

TEST(Compare, MatchesRowsByTheirSplitAndTheirFunction) {
  const auto replaced = ElementsAre(Pair(ChangeKind::missing, kRegression), Pair(ChangeKind::added, kTolerated));
  EXPECT_THAT(changes(kRow, [](Row& row) { row.split_k = "auto"; }), IsEmpty());
  EXPECT_THAT(changes(kRow, [](Row& row) { row.split_k = "1"; }), replaced);
  const Row raced = ulpbench::testing::raced_row("attention", "flash", 100, 1e-3);
  EXPECT_THAT(changes(raced, time_becomes(200)), only(ChangeKind::slower, kRegression));
  EXPECT_THAT(changes(raced, [](Row& row) { row.function = "softmax"; }), replaced);
}

TEST(Compare, NeverHoldsASampledCountOfInfinitiesAgainstAWholeOne) {
  Row whole = kRow;
  whole.checked_elements = 100;
  whole.nonfinite = 5000;
  whole.rel_error = whole.source_rel_error = std::nullopt;
  Row sampled = whole;
  sampled.nonfinite = 50;
  sampled.bias = 1e-5;
  EXPECT_THAT(changes(sampled, [&](Row& row) { row = whole; }), IsEmpty());
  EXPECT_THAT(changes(whole, [](Row& row) { row.nonfinite = 6000; }), only(ChangeKind::less_accurate, kRegression));
}

TEST(Compare, KeepsTheDevicesOfOneSideApart) {
  const auto fleet = [](double h100_us, double h200_us) {
    return std::array{run_of({product_row("fp16", h100_us, 0)}, "H100"),
                      run_of({product_row("fp16", h200_us, 0)}, "H200")};
  };
  const RunComparison comparison = compare(fleet(1000, 500), fleet(1000, 900), {});
  ASSERT_THAT(kinds_of(comparison), only(ChangeKind::slower, kRegression));
  EXPECT_THAT(comparison.changes[0].problem, HasSubstr("H200"));
}

TEST(Compare, KeepsTheCublasModesOfOneSideApart) {
  const auto both_modes = [](double best_us, double heuristic_us) {
    std::array rows{product_row("cublas-fp16", best_us, 0), product_row("cublas-fp16", heuristic_us, 0)};
    rows[0].cublas_mode = "best";
    rows[1].cublas_mode = "heuristic";
    return std::array{run_of({rows[0]}), run_of({rows[1]})};
  };
  EXPECT_THAT(kinds_of(compare(both_modes(500, 1000), both_modes(900, 1000), {})),
              only(ChangeKind::slower, kRegression));
}

TEST(Compare, TakesRepeatedRunsOfOneSideAsItsNoise) {
  const std::array before{run_of({kRow}), run_of({product_row("fp16", 800, 1e-4)}),
                          run_of({product_row("fp16", 1100, 1e-4)})};
  EXPECT_THAT(compare(before, std::array{run_of({product_row("fp16", 1250, 1e-4)})}, {}).changes, IsEmpty());
}

}  // namespace
}  // namespace ulpbench::report
