#include "kernels/gemm/plan.hpp"

#include <gmock/gmock.h>

#include <random>
#include <set>
#include <tuple>

#include "kernels/gemm/few_tokens/layout.hpp"
#include "kernels/gemm/scheduler.hpp"
#include "kernels/gemm/wgmma/cost.hpp"

namespace ulpbench::kernels {
namespace {

constexpr int kMethods = static_cast<int>(GemmMethod::fp64_fma) + 1;

using ::testing::HasSubstr;
using ::testing::Optional;

Gemm product(GemmMethod method, std::int64_t m, std::int64_t n, std::int64_t k) {
  return {.method = method, .m = m, .n = n, .k = k};
}

TEST(GemmPlan, LargeProductsTakeTheWidestTileAndOnePart) {
  EXPECT_EQ(describe(plan_gemm(product(GemmMethod::fp16, 4096, 4096, 4096), Arch::hopper)), "wgmma 128x256");
}

TEST(GemmPlan, TheTilesOfALargeLayerFillWholeWaves) {
  std::mt19937 random(2);
  for (int trial = 0; trial < 300; ++trial) {
    const Gemm problem = product(GemmMethod::bf16, 1500 + random() % 5000, 128 * (16 + random() % 80), 4096);
    const GemmPlan plan = plan_gemm(problem, Arch::hopper);
    const std::int64_t room = hopper::count_waves(problem, plan) * kNominalSms * plan.tile.m * plan.tile.n;
    ASSERT_GT(static_cast<double>(problem.m * problem.n), 0.8 * static_cast<double>(room))
        << problem.m << "x" << problem.n << ": " << describe(plan);
  }
}

TEST(GemmPlan, TheRulesLeaveEveryProductATile) {
  std::mt19937 random(8);
  const auto extent = [&](int bits) { return 1 + random() % (2U << random() % bits); };
  for (int trial = 0; trial < 3000; ++trial) {
    Gemm problem = product(GemmMethod::bf16, extent(17), extent(17), extent(20));
    problem.batch = trial % 4 == 0 ? extent(6) : 1;
    problem.layout = std::array{Layout::nt, Layout::nn, Layout::tn}[trial % 3];
    problem.split_k = trial % 13 + kSplitInvariant;
    ASSERT_GT(plan_gemm(problem, Arch::hopper).tile.m, 0) << trial;
  }
}

TEST(GemmPlan, OnlyOperandsThatAreBothKMajorAreExchanged) {
  Gemm problem = product(GemmMethod::bf16, 5000, 1536, 7168);
  EXPECT_TRUE(plan_gemm(problem, Arch::hopper).exchanged);
  problem.layout = Layout::nn;
  EXPECT_FALSE(plan_gemm(problem, Arch::hopper).exchanged);
}

TEST(GemmPlan, Fp32IsTransposedOnlyForLargeProducts) {
  EXPECT_EQ(describe(plan_gemm(product(GemmMethod::fp32_fma, 4096, 4096, 4096), Arch::ampere)), "ffma 128x256");
  EXPECT_NE(describe(plan_gemm(product(GemmMethod::fp32_fma, 128, 33792, 4096), Arch::hopper)), "ffma 128x256");
}

TEST(GemmPlan, A4BitWeightHasTheSamePartsWhetherOrNotItComesQuantised) {
  std::mt19937 random(6);
  for (int trial = 0; trial < 500; ++trial) {
    Gemm problem = product(GemmMethod::nvfp4_weights, 1 + random() % 300, 1 + random() % 9000, 1 + random() % 9000);
    problem.split_k = trial % 5 + kSplitInvariant;
    const Arch arch = trial % 2 == 0 ? Arch::hopper : Arch::ampere;
    const std::int64_t part = plan_gemm(problem, arch).k_per_split;
    problem.b_is_quantised = true;
    ASSERT_EQ(plan_gemm(problem, arch).k_per_split, part);
  }
}

TEST(GemmPlan, ABatchCannotShareAQuantisedWeight) {
  for (const GemmMethod method : {GemmMethod::int8, GemmMethod::int4_weights, GemmMethod::mxfp8}) {
    Gemm problem = product(method, 16, 512, 512);
    problem.batch = 2;
    problem.batch_stride_b = kSameMatrix;
    EXPECT_EQ(why_unsupported(problem, Arch::hopper), std::nullopt);
    problem.b_is_quantised = true;
    EXPECT_THAT(why_unsupported(problem, Arch::hopper), Optional(HasSubstr("fold the batch into M")));
  }
}

TEST(GemmPlan, FewTokensGetAPlanThatFitsABlock) {
  std::mt19937 random(9);
  for (int trial = 0; trial < 3000; ++trial) {
    Gemm problem = product(GemmMethod::nvfp4_weights, random() % 129, random() % (trial % 2 == 0 ? 300 : 200000),
                           random() % 30000);
    problem.b_is_quantised = true;
    problem.batch = random() % 4;
    problem.split_k = static_cast<int>(random() % 15) + kSplitInvariant;
    const GemmPlan plan = plan_gemm(problem, Arch::hopper);
    ASSERT_TRUE(plan.tile.m > 0 && plan.tile.m % 16 == 0 && few_tokens::BlockLayout(plan).fits()) << describe(plan);
    ASSERT_EQ(plan.splits % plan.parts_in_block, 0) << describe(plan);
  }
}

TEST(GemmPlan, InvariantPartsOfA4BitWeightNeverChange) {
  for (const auto& [n, k, parts] : {std::tuple{4096, 4096, 4},
                                    {6144, 4096, 4},
                                    {4096, 14336, 8},
                                    {28672, 4096, 1},
                                    {11008, 4096, 2},
                                    {768, 768, 1}}) {
    for (const Arch arch : {Arch::hopper, Arch::ampere}) {
      for (const int m : {1, 100, 5000}) {
        Gemm problem = product(GemmMethod::int4_weights, m, n, k);
        problem.split_k = kSplitInvariant;
        EXPECT_EQ(plan_gemm(problem, arch).splits, parts) << m << "x" << n << "x" << k;
      }
    }
  }
}

TEST(GemmPlan, OnlyHopperGetsWgmma) {
  Gemm problem = product(GemmMethod::bf16, 512, 512, 512);
  EXPECT_EQ(plan_gemm(problem, Arch::ampere).pipeline, Pipeline::mma);
  EXPECT_EQ(plan_gemm(problem, Arch::blackwell).pipeline, Pipeline::mma);
  problem.path = Path::wgmma;
  EXPECT_THAT(why_unsupported(problem, Arch::ada), Optional(HasSubstr("Hopper")));
}

TEST(GemmPlan, FewTilesAndALongKAreSplit) {
  EXPECT_GT(plan_gemm(product(GemmMethod::fp16, 256, 256, 65536), Arch::hopper).splits, 4);
  EXPECT_EQ(plan_gemm(product(GemmMethod::fp16, 256, 256, 256), Arch::hopper).splits, 1);
}

TEST(GemmPlan, PartsAreWholeSlicesThatCoverKAndNoneIsEmpty) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 2000; ++trial) {
    const auto method = static_cast<GemmMethod>(random() % kMethods);
    const Gemm problem = product(method, 1 + random() % 700, 1 + random() % 700, 1 + random() % 100000);
    const GemmPlan plan = plan_gemm(problem, trial % 2 == 0 ? Arch::hopper : Arch::ampere);
    if (plan.splits == 1) continue;
    ASSERT_EQ(plan.k_per_split % 128, 0);
    ASSERT_GE(plan.splits * plan.k_per_split, problem.k);
    ASSERT_LT((plan.splits - 1) * plan.k_per_split, problem.k);
  }
}

TEST(GemmPlan, TheInvariantSplitDependsOnlyOnNAndK) {
  std::mt19937 random(3);
  for (int trial = 0; trial < 2000; ++trial) {
    Gemm row = product(static_cast<GemmMethod>(random() % kMethods), 1, 1 + random() % 7000, 1 + random() % 30000);
    row.split_k = kSplitInvariant;
    Gemm many = row;
    many.m = 1 + static_cast<std::int64_t>(random() % 5000);
    many.batch = 1 + trial % 3;
    many.layout = trial % 2 == 0 ? Layout::nt : Layout::tn;
    ASSERT_EQ(plan_gemm(many, Arch::hopper).k_per_split, plan_gemm(row, Arch::hopper).k_per_split) << trial;
  }
}

TEST(GemmPlan, TheInvariantSplitIsTheSameInEveryRelease) {
  for (const auto& [n, k, part] :
       {std::tuple(1536, 7168, 1792), {4096, 14336, 0}, {3072, 2048, 1024}, {64, 65536, 8192}}) {
    for (const GemmMethod method : {GemmMethod::fp16, GemmMethod::bf16, GemmMethod::fp16_scaled, GemmMethod::fp16x3}) {
      Gemm problem = product(method, 7, n, k);
      problem.split_k = kSplitInvariant;
      EXPECT_EQ(plan_gemm(problem, Arch::hopper).k_per_split, method == GemmMethod::fp16x3 ? 0 : part) << n << "x" << k;
    }
  }
}

TEST(GemmPlan, ALayerKeepsMostOfTheCardBusyAtAnyM) {
  for (std::int64_t m = 1; m <= 5000; m += 7) {
    const GemmPlan plan = plan_gemm(product(GemmMethod::bf16, m, 5120, 5120), Arch::hopper);
    const auto [rows, columns] =
        plan.exchanged ? std::pair(plan.tile.n, plan.tile.m) : std::pair(plan.tile.m, plan.tile.n);
    const std::int64_t tiles = ceil_div(m, rows) * ceil_div(5120, columns);
    // One row of tiles waits for memory, whose bandwidth about 50 SMs use up.
    ASSERT_GE(tiles * (plan.reduction == SplitKReduction::registers ? 1 : plan.splits), m <= 64 ? 50 : 80)
        << m << ": " << describe(plan);
  }
}

TEST(GemmPlan, AClusterFitsAnyCardAndHasLinesForEachBlockToFetch) {
  std::mt19937 random(4);
  std::set<int> patches;
  for (int trial = 0; trial < 5000; ++trial) {  // More than are remembered.
    Gemm problem = product(GemmMethod::bf16, random() % 1500, random() % 5000, random() % 20000);
    problem.split_k = trial % 12 + kSplitInvariant;
    const GemmPlan plan = plan_gemm(problem, Arch::hopper);
    ASSERT_LE(cluster_size(plan), 8) << describe(plan);
    ASSERT_GE(plan.tile.n, 8 * plan.multicast.down) << describe(plan);
    ASSERT_EQ(plan.tile.m % (8 * plan.multicast.across), 0) << describe(plan);
    patches.insert(plan.multicast.blocks());
  }
  EXPECT_THAT(patches, ::testing::ElementsAre(1, 2, 4, 8));
}

TEST(GemmPlan, RefusalsGiveTheReason) {
  EXPECT_EQ(why_unsupported(product(GemmMethod::e4m3, 8, 8, 8), Arch::hopper), std::nullopt);
  EXPECT_THAT(why_unsupported(product(GemmMethod::e4m3, 8, 8, 8), Arch::ampere), Optional(HasSubstr("fp8")));
  EXPECT_THAT(why_unsupported(product(GemmMethod::fp16, 8, -1, 8), Arch::hopper), Optional(HasSubstr("between 0")));
  EXPECT_THAT(why_unsupported(product(GemmMethod::fp16, 1 << 30, 1 << 30, 8), Arch::hopper),
              Optional(HasSubstr("tiles")));
  Gemm problem = product(GemmMethod::fp16, 8, 8, 8);
  problem.operand_type = Type::int8;
  EXPECT_THAT(why_unsupported(problem, Arch::hopper), Optional(HasSubstr("stored in")));
}

TEST(Divisor, AgreesWithDivisionUpTo31Bits) {
  constexpr std::uint32_t kLargest = (1U << 31) - 1;
  std::mt19937 random(2);
  for (int trial = 0; trial < 20000; ++trial) {
    const std::uint32_t near_power = (1U << random() % 31) + random() % 3 - 1;
    const std::uint32_t value = std::max<std::uint32_t>(trial % 2 == 0 ? near_power : random() >> (1 + trial % 31), 1);
    const std::uint32_t last_multiple = kLargest / value * value;
    for (const std::uint32_t number : {0U, value - 1, value, last_multiple - 1, last_multiple, kLargest}) {
      const auto [quotient, remainder] = Divisor(value).divide(number);
      ASSERT_EQ(quotient, number / value) << number << " / " << value;
      ASSERT_EQ(remainder, number % value) << number << " % " << value;
    }
  }
}

TEST(Scheduler, HandsOutEachPartOfEachTileOnce) {
  for (const int m : {1, 2048, 2049, 5000}) {
    const Scheduler scheduler(
        {.a = {.rows = m}, .b = {.rows = 700}, .k = 300, .batch = 2, .splits = 3, .k_per_split = 128}, {128, 256});
    std::set<std::tuple<int, int, int, int>> seen;
    std::int64_t covered = 0;
    for (unsigned index = 0; index < scheduler.count(); ++index) {
      const Work work = scheduler(index);
      ASSERT_TRUE(seen.emplace(work.batch, work.row, work.column, work.k_begin).second) << index;
      ASSERT_TRUE(work.row < m && work.column < 700 && work.k_end <= 300) << index;
      covered +=
          std::int64_t{std::min(128, m - work.row)} * std::min(256, 700 - work.column) * (work.k_end - work.k_begin);
    }
    EXPECT_EQ(covered, std::int64_t{2} * m * 700 * 300);
  }
}

TEST(Scheduler, RunsCoverEveryTileAndAreStraightOnlyInOneColumn) {
  for (const unsigned run : {2, 4}) {
    for (const int row_tiles : {1, 3, 5, 6, 17, 39}) {
      const Scheduler scheduler(
          {.a = {.rows = 128 * row_tiles}, .b = {.rows = 700}, .k = 64, .batch = 2, .k_per_split = 64}, {128, 256},
          run);
      std::set<std::tuple<int, int, int>> seen;
      for (unsigned index = 0; index < scheduler.count(); ++index) {
        std::set<int> rows;
        std::set<std::pair<int, int>> columns;
        for (unsigned place = 0; place < run; ++place) {
          const Work work = scheduler(index, place);
          seen.emplace(work.batch, work.row, work.column);
          rows.insert(work.row);
          columns.emplace(work.batch, work.column);
        }
        for (unsigned place = 0; place < run; ++place) {
          ASSERT_EQ(scheduler(index, place).run_is_straight, columns.size() == 1 && rows.size() == run)
              << row_tiles << " row tiles, run " << index << " of " << run;
        }
      }
      EXPECT_EQ(seen.size(), 2 * 3 * row_tiles);
      EXPECT_EQ(scheduler.count(), 2 * ceil_div(3U * row_tiles, run));
    }
  }
}

}  // namespace
}  // namespace ulpbench::kernels
