#include "report/rows/table.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <random>
#include <sstream>

#include "bench/timing/speed.hpp"
#include "report/rows/frontier.hpp"
#include "report/rows/sweep.hpp"
#include "report/rows/text.hpp"
#include "tests/rows/sample_rows.hpp"

namespace ulpbench::report {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ulpbench::testing::product_row;
using ulpbench::testing::product_rows;
using ulpbench::testing::sum_row;
using ulpbench::testing::with_interval;

std::size_t widest_line(const std::string& text) {
  std::istringstream lines(text);
  std::size_t width = 0;
  for (std::string line; std::getline(lines, line);) width = std::max(width, line.size());
  return width;
}

TEST(Frontier, MarksExactlyTheRowsThatNoOtherBeats) {
  std::mt19937 random(3);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<Row> rows(12);
    for (Row& row : rows) row = product_row("v", 1 + random() % 6, random() % 6);
    const std::vector<bool> marked = on_frontier(pointers_to(rows));
    for (std::size_t index = 0; index < rows.size(); ++index) {
      const Row& row = rows[index];
      const bool beaten = std::ranges::any_of(rows, [&](const Row& other) {
        return other.time_us <= row.time_us && other.rel_error <= row.rel_error &&
               (other.time_us < row.time_us || other.rel_error < row.rel_error);
      });
      ASSERT_EQ(marked[index], !beaten) << trial;
    }
  }
}

TEST(Frontier, HasNoEmulatedRowAndLetsNoneBeatAnother) {
  const std::vector rows{product_row("nvfp4", 10, 1e-2), product_row("nvfp4-weights", 20, 1e-1)};
  EXPECT_THAT(on_frontier(pointers_to(rows)), ElementsAre(false, true));
}

TEST(Frontier, TakesErrorsWithinAPercentForEqual) {
  const std::vector rows{product_row("fast", 10, 3.708e-2), product_row("same", 20, 3.694e-2),
                         product_row("better", 30, 3.66e-2)};
  EXPECT_THAT(on_frontier(pointers_to(rows)), ElementsAre(true, false, true));
}

TEST(Frontier, KeepsOnlyTheMoreAccurateOfRowsThatTieInSpeed) {
  std::vector rows{product_row("a", 100, 1e-3), product_row("b", 101, 1e-4), product_row("c", 105, 1e-5)};
  EXPECT_THAT(on_frontier(pointers_to(rows)), ElementsAre(false, true, true));
  rows[2] = with_interval(rows[2], 1.06);
  EXPECT_THAT(on_frontier(pointers_to(rows)), ElementsAre(false, false, true));
}

TEST(Frontier, IsNotWornAwayByAChainOfTies) {
  const std::vector rows{product_row("a", 100, 1e-3), product_row("b", 101, 1e-4), product_row("c", 102, 1e-5)};
  EXPECT_THAT(on_frontier(pointers_to(rows)), ElementsAre(true, false, true));
}

TEST(Frontier, GoesBySourceErrorAndSkipsBadRows) {
  std::vector rows{product_row("good", 10, 1e-4), product_row("narrow", 20, 1e-7), product_row("failed", 1, 0),
                   product_row("overflowed", 1, 0)};
  rows[1].source_rel_error = 1e-2;
  rows[2].status = Status::failed;
  rows[3].nonfinite = 1;
  EXPECT_THAT(on_frontier(pointers_to(rows)), ElementsAre(true, false, false, false));
}

TEST(PeerRatio, ComesFromThePeerOfTheSameProblemOrTheCopy) {
  std::vector rows{product_row("fp16x3", 500, 0), product_row("cublas-fp32", 2000, 0),
                   product_row("fp16x3", 5, 0, "8x8x8"), sum_row("shuffle", 50, 0)};
  rows[0].peer = rows[2].peer = "cublas-fp32";
  rows[0].path = "wgmma";
  rows[3].peer = io::kCopyPeer;
  rows.push_back(rows[3]);
  rows[4].gbytes_per_s = 1;  // 50 kB in all
  bench::set_peer_ratios(rows, {.copy_gbytes_per_s = 4000});
  EXPECT_EQ(rows[0].speed_vs_peer, 4.0);
  EXPECT_EQ(rows[1].speed_vs_peer, std::nullopt);
  EXPECT_EQ(rows[2].speed_vs_peer, std::nullopt);
  EXPECT_EQ(rows[3].speed_vs_peer, 0.5);
  EXPECT_EQ(rows[4].speed_vs_peer, std::nullopt);
}

TEST(RowKey, SeparatesPathsButKeepsThemInOneProblem) {
  Row wgmma = product_row("fp16", 1, 1);
  Row mma = product_row("fp16", 2, 2);
  EXPECT_EQ(row_key(wgmma), row_key(mma));
  mma.path = "mma";
  EXPECT_NE(row_key(wgmma), row_key(mma));
  EXPECT_EQ(problem_key(wgmma), problem_key(mma));
  wgmma.axis = 0;
  EXPECT_NE(problem_key(wgmma), problem_key(mma));
}

TEST(Table, ShowsSpeedBesideErrorWithTheFrontierAndTheReasons) {
  std::vector rows{product_row("fp16x3", 500, 2e-7), product_row("cublas-fp32", 2000, 1.15e-6),
                   product_row("e4m3", 1, 1)};
  rows[0].peer = "cublas-fp32";
  rows[0].bias = -3e-8;
  rows[2].time_us = rows[2].tflops = rows[2].rel_error = rows[2].source_rel_error = std::nullopt;
  rows[2].status = Status::unsupported;
  rows[2].message = "needs\x1b Hopper";
  bench::set_peer_ratios(rows, {});
  EXPECT_EQ(format_tables(rows),
            "gemm 4096x4096x4096, fp32 to fp32, nt, normal\n"
            "     variant         time  TFLOP/s  vs vendor                error     bias\n"
            "  *  fp16x3        500 us      200  4.00x cublas-fp32      2.00e-7  -3.0e-8\n"
            "     cublas-fp32  2.00 ms     50.0                         1.15e-6\n"
            "     e4m3                                              unsupported\n"
            "  e4m3: needs  Hopper\n");
}

TEST(Table, GivesEachRatioItsIntervalAlsoInASweep) {
  std::vector<Row> rows;
  for (int k = 16; k <= 4096; k *= 2) {
    rows.push_back(with_interval(product_row("fp16", 125, 1e-4, "8x8x" + std::to_string(k)), k == 16 ? 1.012 : 1.25));
  }
  EXPECT_THAT(format_tables({rows.data(), 1}), HasSubstr("0.80x ±1.2% cublas-fp32"));
  EXPECT_THAT(format_tables(rows), ::testing::ContainsRegex("its interval at K = [ 0-9]+\n +fp16 +±1.2% +±25%"));
  EXPECT_THAT(format_legend(rows), HasSubstr("±             the 95% interval"));
}

TEST(Table, SaysWhenAColdTimeFellBackToEvents) {
  Row row = product_row("fp16", 10, 1e-4);
  row.timer = io::kEventTimer;
  EXPECT_THAT(format_legend({&row, 1}), HasSubstr("CUDA events"));
  row.timer = io::kCuptiTimer;
  EXPECT_THAT(format_legend({&row, 1}), Not(HasSubstr("CUDA events")));
}

TEST(Table, MarksTheFrontierWithinEachProblem) {
  const std::vector rows{product_row("good", 10, 1e-4), product_row("beaten", 20, 1e-3),
                         product_row("other", 99, 1, "8x8x8"), product_row("worse", 100, 2, "8x8x8")};
  EXPECT_THAT(format_tables(rows), AllOf(HasSubstr("*  good"), HasSubstr("*  other"), Not(HasSubstr("*  beaten")),
                                         Not(HasSubstr("*  worse"))));
}

TEST(Table, HasNoSpeedColumnsForTheReplay) {
  std::vector rows = product_rows();
  for (Row& row : rows) {
    row.backend = "model";
    row.time_us = row.tflops = std::nullopt;
  }
  EXPECT_THAT(format_tables(rows) + format_legend(rows),
              AllOf(HasSubstr("CPU replay of hopper"), HasSubstr("8.00e-4"), Not(HasSubstr("time")),
                    Not(HasSubstr("TFLOP")), Not(HasSubstr("*"))));
}

TEST(Table, GivesASumItsConditionNumberAndDistinctResults) {
  Row row = sum_row("atomic", 50, 1e-5);
  row.condition_number = 812;
  row.distinct_results = 17;
  row.repeated_runs = 20;
  row.result_spread = 3e-6;
  EXPECT_THAT(format_tables({&row, 1}),
              AllOf(HasSubstr("condition number 812"), HasSubstr("GB/s"), HasSubstr("17/20  3.00e-6")));
}

TEST(Table, FoldsASweepIntoGridsThatFitTheTerminal) {
  std::vector<Row> rows{product_row("fp16", 1, 1, "9x9x9")};
  for (int k = 16; k <= 65536; k *= 2) {
    for (const char* variant : {"cublas-fp32", "fp16"})
      rows.push_back(product_row(variant, k, k * 1e-9, "256x256x" + std::to_string(k)));
  }
  const std::vector<Sweep> sweeps = find_sweeps(pointers_to(rows));
  ASSERT_EQ(sweeps.size(), 2);
  EXPECT_EQ(sweeps[1].extents.size(), 13);
  const std::string text = format_tables(rows);
  EXPECT_THAT(text,
              AllOf(HasSubstr("gemm 9x9x9"), HasSubstr("gemm 256x256xK"), HasSubstr("1.60e-8"), HasSubstr("6.55e-5")));
  EXPECT_LE(widest_line(text), kLineWidth);
}

TEST(Figures, RoundIntoTheNextUnit) {
  EXPECT_EQ(format_time(999.4), "999 us");
  EXPECT_EQ(format_time(999.6), "1.00 ms");
  EXPECT_EQ(format_time(2.5e6), "2.50 s");
  EXPECT_EQ(format_error(9.996e-5), "1.00e-4");
  EXPECT_EQ(format_error(0.0), "0");
}

}  // namespace
}  // namespace ulpbench::report
