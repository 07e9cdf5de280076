// Every tile, multicast and split that could serve is given a cost, and the cheapest wins.
#include "kernels/gemm/wgmma/plan.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <vector>

#include "kernels/gemm/tiles.hpp"
#include "kernels/gemm/wgmma/cost.hpp"
#include "kernels/runtime/integers.hpp"

namespace ulpbench::kernels::hopper {
namespace {

/// A shared A is filled up with zeros to the tile's height. Below so many rows that costs more than sharing saves.
constexpr int kFewestSharedRows = 48;

bool has_usable_multicast(const Gemm& problem, const GemmPlan& plan) {
  const Multicast multicast = plan.multicast;
  if (!can_launch(plan)) return false;
  if (multicast.down > ceil_div(problem.m, plan.tile.m) || multicast.across > ceil_div(problem.n, plan.tile.n))
    return false;
  if (multicast.across > 1 && problem.m < kFewestSharedRows) return false;
  if (multicast.blocks() <= 2) return true;
  // Eight blocks in step were never the fastest on few rows, or with the smallest tile.
  if (multicast.blocks() > 4 && (problem.m <= kFewRows || plan.tile == TileShape{64, 64})) return false;
  // A multicast goes at the pace of its slowest block, and one that turns into the next column shares no B.
  if (ceil_div(problem.m, plan.tile.m) % multicast.down != 0) return false;
  // Large clusters leave SMs idle, so they suit one wave alone. On under two thirds of the SMs, they crowd into
  // part of the card.
  return count_waves(problem, plan) == 1 && 3 * count_pieces(problem, plan) * cluster_size(plan) >= 2 * kNominalSms;
}

struct Priced {
  GemmPlan plan;
  double cost = HUGE_VAL;
};

/// The best tile, multicast and reduction for a given number of parts, or `best` if none beats that.
Priced fastest(const Gemm& problem, std::int64_t parts, bool k_major, Priced best = {}) {
  for (const TileShape tile : tiles_of(Pipeline::wgmma, recipe_of(problem.method), k_major)) {
    if (tile.m > 64 && problem.m <= 64) continue;
    for (const SplitKReduction reduction :
         {SplitKReduction::second_launch, SplitKReduction::cluster, SplitKReduction::registers}) {
      GemmPlan plan = with_parts({.pipeline = Pipeline::wgmma, .tile = tile, .reduction = reduction}, problem.k, parts);
      if (plan.splits == 1 && reduction != SplitKReduction::second_launch) continue;
      const bool fits_a_cluster = plan.splits <= kMaxBlocksInCluster;
      if (plan.splits > 1 && reduction == (fits_a_cluster ? SplitKReduction::second_launch : SplitKReduction::cluster))
        continue;
      for (const Multicast multicast : kMulticasts) {
        plan.multicast = multicast;
        if (!has_usable_multicast(problem, plan)) continue;
        const double cost = cost_of(problem, plan);
        if (cost < best.cost) best = {plan, cost};
      }
    }
  }
  return best;
}

/// The layout has no say in the split, so that a product and its transposed operands give the same bits.
std::int64_t choose_parts(const Gemm& problem) {
  // Enough parts that one row keeps 96 blocks busy. Users rely on these bits, so this rule must never change.
  if (problem.split_k == kSplitInvariant) {
    return std::min<std::int64_t>({96 * 64 / std::max<std::int64_t>(problem.n, 1), problem.k / 1024, 8});
  }
  if (problem.split_k != kSplitAuto) return problem.split_k;
  const std::int64_t largest_tiles = problem.batch * ceil_div(problem.m, 128) * ceil_div(problem.n, 256);
  if (largest_tiles == 0 || 2 * largest_tiles > kNominalSms || problem.k < 512) return 1;
  std::vector<std::int64_t> choices{1};
  for (const int parts : {2, 3, 4, 6, 8}) {
    if (problem.k / parts >= 256) choices.push_back(parts);
  }
  for (std::int64_t parts = 16; parts * largest_tiles <= kNominalSms && problem.k / parts >= 1024; parts *= 2) {
    choices.push_back(parts);
  }
  Priced best;
  for (const std::int64_t parts : choices) best = fastest(problem, parts, true, best);
  return best.plan.splits;
}

}  // namespace

GemmPlan plan_layer(const Gemm& problem) {
  if (problem.m == 0 || problem.n == 0) return {.pipeline = Pipeline::wgmma, .tile = kWgmmaTiles.front()};
  // Pricing every candidate can take longer than the product, and a model asks for the same few again and again.
  constexpr std::size_t kMostKnown = 4096;
  thread_local std::map<std::array<std::int64_t, 7>, GemmPlan> known;
  const bool k_major = problem.layout == Layout::nt;
  if (known.size() == kMostKnown) known.clear();
  const auto [entry, is_new] = known.try_emplace({problem.m, problem.n, problem.k, problem.batch, problem.split_k,
                                                  k_major ? 1 : 0, static_cast<int>(problem.method)});
  if (is_new) entry->second = fastest(problem, choose_parts(problem), k_major).plan;
  return entry->second;
}

GemmPlan with_clusters(const Gemm& problem, GemmPlan plan) {
  if (plan.splits > 1 && plan.splits <= kMaxBlocksInCluster) {
    GemmPlan reduction = plan;
    reduction.reduction = SplitKReduction::cluster;
    if (count_waves(problem, reduction) == 1) return reduction;
  }
  // Applying block scales keeps a consumer long enough that waiting for a second block costs more than it saves.
  if (recipe_of(problem.method).scaling == Scaling::per_block) return plan;
  const std::int64_t row_tiles = ceil_div(problem.m, plan.tile.m);
  if (row_tiles > 0 && (row_tiles % 2 == 0 || row_tiles > 16)) plan.multicast.down = 2;
  return plan;
}

}  // namespace ulpbench::kernels::hopper
