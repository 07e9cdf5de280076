// Every tile, multicast and split that could serve is given a cost, and the cheapest wins.
#include "kernels/gemm/wgmma/plan.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <tuple>
#include <vector>

#include "kernels/gemm/tiles.hpp"
#include "kernels/gemm/wgmma/cost.hpp"
#include "kernels/runtime/integers.hpp"

namespace ulpbench::kernels::hopper {
namespace {

/// A shared A is filled up with zeros to the tile's height. Below so many rows that costs more than sharing saves.
constexpr int kFewestSharedRows = 48;

constexpr int kShortestKForLargeClusters = 2048;

constexpr auto kMulticasts = std::to_array<Multicast>({{1, 1}, {2, 1}, {1, 2}, {4, 1}, {1, 4}, {2, 4}, {4, 2}});

bool can_launch(const Gemm& problem, const GemmPlan& plan) {
  const bool is_plain = is_plain_16_bit(recipe_of(problem.method));
  if (plan.exchanged && (!is_plain || problem.layout != Layout::nt)) return false;
  if (has_4_bit_weight(recipe_of(problem.method)) && (!plan.exchanged || plan.multicast.across > 1)) return false;
  if (plan.splits == 1 && plan.reduction != SplitKReduction::second_launch) return false;
  if (plan.reduction == SplitKReduction::registers && !(is_plain && can_take_parts_in_turn(plan.tile))) return false;
  return cluster_size(plan) <= kMaxBlocksInCluster;
}

bool has_usable_multicast(const Gemm& problem, const GemmPlan& plan) {
  const Multicast multicast = plan.multicast;
  const TileCounts tiles = count_tiles(problem, plan);
  if (multicast.down > tiles.down || multicast.across > tiles.across) return false;
  if (multicast.across > 1 && !plan.exchanged && problem.m < kFewestSharedRows) return false;
  if (plan.tile.n < 8 * multicast.down) return false;
  if (multicast.blocks() <= 2) return true;
  // A large cluster is slow to start from a cold cache.
  if (problem.k < kShortestKForLargeClusters) return false;
  // With large tiles, sharing out K as well hardly ever wins.
  if (plan.reduction == SplitKReduction::cluster && plan.tile.m * plan.tile.n > 64 * 128) return false;
  // Eight blocks in step were never the fastest on few rows, or with the smallest tiles.
  if (multicast.blocks() > 4 && (problem.m <= kFewRows || plan.tile.m * plan.tile.n <= 64 * 64)) return false;
  // A multicast goes at the pace of its slowest block, and one that turns into the next column shares no B.
  if (tiles.down % multicast.down != 0) return false;
  // Large clusters leave SMs idle, so they suit one wave alone. On under two thirds of the SMs, they crowd into
  // part of the card.
  return count_waves(problem, plan) == 1 && 3 * count_pieces(problem, plan) * cluster_size(plan) >= 2 * kNominalSms;
}

/// Whether so many tiles in a line gain from working in pairs. In a long line, one left over hardly counts.
bool can_pair(std::int64_t tiles) { return tiles % 2 == 0 || tiles > 16; }

/// Such a product runs at the card's power limit, which the costs leave out.
bool is_power_limited(const Gemm& problem, const GemmPlan& plan) {
  return problem.m > kFewRows && plan.reduction != SplitKReduction::cluster && count_waves(problem, plan) > 1;
}

/// There every line from L2 counts, so blocks share the larger side of their tiles, wherever they can pair up for that.
bool saves_power(const Gemm& problem, const GemmPlan& plan) {
  if (!is_power_limited(problem, plan)) return true;
  const TileCounts tiles = count_tiles(problem, plan);
  if (plan.tile.n >= plan.tile.m) return plan.multicast.down > 1 || !can_pair(tiles.down);
  return plan.multicast.across > 1 || !can_pair(tiles.across);
}

bool is_candidate(const Gemm& problem, const GemmPlan& plan) {
  if (plan.tile.m > 64 && (plan.exchanged ? problem.n : problem.m) <= 64) return false;
  // Only a cluster stores a tile quickly that is narrower than a box, unless it transposes it.
  if (!plan.exchanged && plan.tile.n < 64 && plan.reduction != SplitKReduction::cluster) return false;
  const bool launches_twice = plan.splits > 1 && plan.reduction == SplitKReduction::second_launch;
  if (launches_twice && plan.splits <= kMaxBlocksInCluster) return false;
  if (plan.reduction == SplitKReduction::cluster && count_waves(problem, plan) > 2) return false;
  return has_usable_multicast(problem, plan) && saves_power(problem, plan);
}

struct Priced {
  GemmPlan plan;
  double cost = HUGE_VAL;
};

/// The best plan for a given number of parts, or `best` if none beats that.
Priced fastest(const Gemm& problem, std::int64_t parts, Priced best = {}) {
  for (const GemmPlan& plan : candidate_plans(problem, parts)) {
    // A narrower wgmma reads shared memory more often for each product, and so lowers the clock.
    const double slowdown = is_power_limited(problem, plan) ? 1 + 0.02 * (256 - plan.tile.n) / 128 : 1;
    const double cost = slowdown * cost_of(problem, plan);
    if (cost < best.cost) best = {plan, cost};
  }
  return best;
}

/// The layout has no say in the split, so that a product and its transposed operands give the same bits.
std::int64_t choose_parts(Gemm problem) {
  // Enough parts that one row keeps 96 blocks busy. Users rely on these bits, so this rule must never change.
  if (problem.split_k == kSplitInvariant) {
    return std::min<std::int64_t>({96 * 64 / std::max<std::int64_t>(problem.n, 1), problem.k / 1024, 8});
  }
  if (problem.split_k != kSplitAuto) return problem.split_k;
  const std::vector<std::int64_t> choices = candidate_parts(problem);
  if (choices.size() == 1) return choices.front();
  problem.layout = Layout::nt;
  Priced best;
  for (const std::int64_t parts : choices) best = fastest(problem, parts, best);
  return best.plan.splits;
}

}  // namespace

std::vector<GemmPlan> launchable_plans(const Gemm& problem, std::int64_t parts) {
  std::vector<GemmPlan> plans;
  GemmPlan plan = with_parts({.pipeline = Pipeline::wgmma}, problem.k, parts);
  for (const bool exchanged : {false, true}) {
    for (const TileShape tile : tiles_of(Pipeline::wgmma, recipe_of(problem.method), problem.layout == Layout::nt)) {
      for (const SplitKReduction reduction :
           {SplitKReduction::second_launch, SplitKReduction::cluster, SplitKReduction::registers}) {
        for (const Multicast multicast : kMulticasts) {
          std::tie(plan.exchanged, plan.tile, plan.reduction, plan.multicast) =
              std::tuple(exchanged, tile, reduction, multicast);
          if (can_launch(problem, plan)) plans.push_back(plan);
        }
      }
    }
  }
  return plans;
}

std::vector<GemmPlan> candidate_plans(const Gemm& problem, std::int64_t parts) {
  std::vector<GemmPlan> plans = launchable_plans(problem, parts);
  std::erase_if(plans, [&](const GemmPlan& plan) { return !is_candidate(problem, plan); });
  return plans;
}

std::vector<std::int64_t> candidate_parts(const Gemm& problem) {
  std::vector<std::int64_t> choices{1};
  const std::int64_t largest_tiles = problem.batch * ceil_div(problem.m, 128) * ceil_div(problem.n, 256);
  if (largest_tiles == 0 || 2 * largest_tiles > kNominalSms) return choices;
  for (const int parts : {2, 3, 4, 6, 8}) {
    if (problem.k / parts >= 256) choices.push_back(parts);
  }
  for (std::int64_t parts = 16; parts * largest_tiles <= kNominalSms && problem.k / parts >= 1024; parts *= 2) {
    choices.push_back(parts);
  }
  return choices;
}

GemmPlan plan_layer(const Gemm& problem) {
  if (problem.m == 0 || problem.n == 0) return {.pipeline = Pipeline::wgmma, .tile = kWgmmaTiles.front()};
  // Pricing every candidate can take longer than the product, and a model asks for the same few again and again.
  constexpr std::size_t kMostKnown = 4096;
  thread_local std::map<std::array<std::int64_t, 7>, GemmPlan> known;
  const bool k_major = problem.layout == Layout::nt;
  if (known.size() == kMostKnown) known.clear();
  const auto [entry, is_new] = known.try_emplace({problem.m, problem.n, problem.k, problem.batch, problem.split_k,
                                                  k_major ? 1 : 0, static_cast<int>(problem.method)});
  if (is_new) entry->second = fastest(problem, choose_parts(problem)).plan;
  return entry->second;
}

GemmPlan with_clusters(const Gemm& problem, GemmPlan plan) {
  if (plan.splits > 1 && plan.splits <= kMaxBlocksInCluster) {
    GemmPlan reduction = plan;
    reduction.reduction = SplitKReduction::cluster;
    if (count_waves(problem, reduction) == 1) return reduction;
  }
  const std::int64_t row_tiles = ceil_div(problem.m, plan.tile.m);
  if (row_tiles > 0 && can_pair(row_tiles)) plan.multicast.down = 2;
  return plan;
}

}  // namespace ulpbench::kernels::hopper
