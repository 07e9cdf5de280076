#include "kernels/gemm/decoding_plan.hpp"

#include <algorithm>
#include <bit>

#include "kernels/gemm/tiles.hpp"
#include "kernels/gemm/wgmma/cost.hpp"
#include "kernels/runtime/integers.hpp"

namespace ulpbench::kernels::codes {
namespace {

/// Beyond this the mma.sync pipeline gains more from its square tiles than decoding beforehand costs.
constexpr int kMostTokensOnMma = 128;
constexpr int kMmaBlocksPerSm = 4;
constexpr int kShortestPart = 512;

std::int64_t count_tiles(const Gemm& problem, TileShape tile) {
  return std::max<std::int64_t>(problem.batch * ceil_div(problem.n, tile.m) * ceil_div(problem.m, tile.n), 1);
}

TileShape choose_tile(const Gemm& problem, Pipeline pipeline) {
  if (pipeline == Pipeline::mma) return {64, problem.m <= 16 ? 16 : 64};
  return {128, static_cast<int>(std::bit_ceil<unsigned>(std::clamp<std::int64_t>(problem.m, 16, 256)))};
}

}  // namespace

bool decodes_in_registers(const Gemm& problem, Pipeline pipeline) {
  return has_4_bit_weight(recipe_of(problem.method)) && problem.b_is_quantised &&
         (pipeline == Pipeline::wgmma || problem.m <= kMostTokensOnMma);
}

std::int64_t choose_parts(const Gemm& problem, Pipeline pipeline) {
  if (problem.split_k > 0) return problem.split_k;
  Gemm sized = problem;
  if (problem.split_k == kSplitInvariant) sized.m = sized.batch = 1;
  const TileShape tile = choose_tile(sized, pipeline);
  // The most parts that still make one wave.
  const std::int64_t places = kNominalSms * (pipeline == Pipeline::mma ? kMmaBlocksPerSm : blocks_per_sm(tile));
  for (const int parts : {8, 6, 4, 3, 2}) {
    const GemmPlan plan{.splits = parts, .reduction = SplitKReduction::cluster};
    if (problem.k / parts >= kShortestPart && count_tiles(sized, tile) <= hopper::room_for_clusters(plan, places))
      return parts;
  }
  return 1;
}

GemmPlan plan_decoding(const Gemm& problem, Pipeline pipeline) {
  GemmPlan plan = with_parts({.pipeline = pipeline, .tile = choose_tile(problem, pipeline), .exchanged = true},
                             problem.k, choose_parts(problem, pipeline));
  if (pipeline == Pipeline::mma) return plan;
  if (plan.splits > 1) {
    const bool fits_a_cluster = plan.splits <= kMaxBlocksInCluster;
    if (count_tiles(problem, plan.tile) * plan.splits <= 2 * kNominalSms * blocks_per_sm(plan.tile)) {
      plan.reduction = fits_a_cluster ? SplitKReduction::cluster : SplitKReduction::second_launch;
    } else {
      plan.reduction = SplitKReduction::registers;
      plan.tile.n = std::min(plan.tile.n, 128);
    }
  }
  if (plan.tile.n >= 128 && plan.reduction != SplitKReduction::cluster && problem.n > plan.tile.m)
    plan.multicast.down = 2;
  return plan;
}

}  // namespace ulpbench::kernels::codes
