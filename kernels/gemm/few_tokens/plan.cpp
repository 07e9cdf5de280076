#include "kernels/gemm/few_tokens/plan.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>
#include <tuple>

#include "kernels/gemm/few_tokens/layout.hpp"
#include "kernels/gemm/wgmma/cost.hpp"

namespace ulpbench::kernels::few_tokens {
namespace {

/// Roughly in microseconds. The weights are a least-squares fit to the times of these plans on random shapes.
double cost_of(const Gemm& problem, const GemmPlan& plan) {
  const BlockLayout layout(plan);
  const double start_and_end = 3.5 + 0.32 * (layout.consumers() - layout.parts_in_block);
  const double decoding = 0.19 * layout.bands * layout.parts_in_block;
  const double multiplying = 0.91 * layout.consumers() * plan.tile.n / 64;
  const double waiting = 0.83 + 0.63 / layout.consumers() + (layout.stages < 3 ? 0.63 : 0);
  const auto k = static_cast<double>(plan.splits > 1 ? plan.k_per_split : problem.k);
  const auto waves = static_cast<double>(hopper::count_waves(problem, plan));
  return waves * (start_and_end + k / 1024 * (decoding + multiplying + waiting));
}

/// The lowest tile that needs no more waves than the highest one. Nothing if none fits.
std::optional<GemmPlan> with_height(const Gemm& problem, GemmPlan plan) {
  plan.tile.m = BlockLayout::kMostConsumers / plan.parts_in_block * 64;
  while (plan.tile.m > 0 && !BlockLayout(plan).fits()) plan.tile.m -= BlockLayout::kBandRows;
  if (plan.tile.m == 0) return std::nullopt;
  const std::int64_t pieces = hopper::count_pieces(problem, plan);
  if (pieces == 0) return plan;
  const std::int64_t places = round_up(pieces, hopper::room_for_clusters(plan, kNominalSms));
  const std::int64_t down = places / (pieces / hopper::count_tiles(problem, plan).down);
  plan.tile.m = static_cast<int>(round_up(ceil_div(problem.n, down), BlockLayout::kBandRows));
  return plan;
}

}  // namespace

std::vector<GemmPlan> plans_for(const Gemm& problem, std::int64_t parts) {
  std::vector<GemmPlan> plans;
  GemmPlan plan = with_parts({.pipeline = Pipeline::wgmma, .exchanged = true}, problem.k, parts);
  const int in_cluster = plan.splits <= kMaxBlocksInCluster ? plan.splits : 1;
  if (in_cluster > 1) plan.reduction = SplitKReduction::cluster;
  const int widest = static_cast<int>(std::bit_ceil<unsigned>(
      std::clamp<std::int64_t>(problem.m, BlockLayout::kFewestTokens, BlockLayout::kMostTokens)));
  for (plan.tile.n = widest; plan.tile.n >= std::max(widest / 2, BlockLayout::kFewestTokens); plan.tile.n /= 2) {
    for (plan.parts_in_block = 1; plan.parts_in_block <= BlockLayout::kMostConsumers; ++plan.parts_in_block) {
      if (in_cluster % plan.parts_in_block != 0) continue;
      if (const std::optional<GemmPlan> sized = with_height(problem, plan)) plans.push_back(*sized);
    }
  }
  return plans;
}

GemmPlan fastest(const Gemm& problem, std::int64_t fewest_parts, std::int64_t most_parts) {
  GemmPlan best;
  double least = HUGE_VAL;
  for (std::int64_t parts = fewest_parts; parts <= most_parts; ++parts) {
    for (const GemmPlan& plan : plans_for(problem, parts)) {
      if (const double cost = cost_of(problem, plan); cost < least) std::tie(best, least) = std::pair(plan, cost);
    }
  }
  return best;
}

}  // namespace ulpbench::kernels::few_tokens
