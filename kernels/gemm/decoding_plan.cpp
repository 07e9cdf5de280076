#include "kernels/gemm/decoding_plan.hpp"

#include <algorithm>
#include <bit>

#include "kernels/gemm/few_tokens/plan.hpp"
#include "kernels/gemm/tiles.hpp"
#include "kernels/gemm/wgmma/cost.hpp"
#include "kernels/runtime/integers.hpp"

namespace ulpbench::kernels::codes {
namespace {

/// Beyond this the mma.sync pipeline gains more from its square tiles than decoding beforehand costs.
constexpr int kMostTokensOnMma = 128;
/// The kernel for few tokens takes these in two tiles, and is still faster than the general one.
constexpr int kMostFewTokens = 128;
constexpr int kShortestPart = 512;
constexpr int kShortestPartOfFew = 256;

std::int64_t count_tiles(const Gemm& problem, TileShape tile) {
  return std::max<std::int64_t>(problem.batch * ceil_div(problem.n, tile.m) * ceil_div(problem.m, tile.n), 1);
}

bool has_few_tokens(const Gemm& problem, Pipeline pipeline) {
  return pipeline == Pipeline::wgmma && problem.m <= kMostFewTokens;
}

TileShape choose_tile(const Gemm& problem, Pipeline pipeline) {
  if (pipeline == Pipeline::mma) return {64, problem.m <= 16 ? 16 : 64};
  return {128, 256};
}

}  // namespace

bool decodes_in_registers(const Gemm& problem, Pipeline pipeline) {
  return has_4_bit_weight(recipe_of(problem.method)) && problem.b_is_quantised &&
         (pipeline == Pipeline::wgmma || problem.m <= kMostTokensOnMma);
}

std::int64_t choose_parts(const Gemm& problem, Pipeline pipeline) {
  if (problem.split_k > 0) return problem.split_k;
  if (problem.split_k == kSplitInvariant) {
    // Four warpgroups for each SM at one token. Users rely on these bits, so this rule must never change.
    const std::int64_t most = std::min<std::int64_t>(528 * 64 / std::max<std::int64_t>(problem.n, 1), problem.k / 1024);
    return std::bit_floor<unsigned>(std::clamp<std::int64_t>(most, 1, 8));
  }
  if (has_few_tokens(problem, pipeline)) {
    const std::int64_t most = std::clamp<std::int64_t>(problem.k / kShortestPartOfFew, 1, kMaxBlocksInCluster);
    return few_tokens::fastest(problem, 1, most).splits;
  }
  // The most parts that still make one wave.
  const TileShape tile = choose_tile(problem, pipeline);
  const std::int64_t places = kNominalSms * (pipeline == Pipeline::mma ? kMmaDecodingBlocksPerSm : 1);
  for (const int parts : {8, 6, 4, 3, 2}) {
    const GemmPlan plan{.splits = parts, .reduction = SplitKReduction::cluster};
    if (problem.k / parts >= kShortestPart && count_tiles(problem, tile) <= hopper::room_for_clusters(plan, places))
      return parts;
  }
  return 1;
}

GemmPlan plan_decoding(const Gemm& problem, Pipeline pipeline) {
  const std::int64_t parts = choose_parts(problem, pipeline);
  if (has_few_tokens(problem, pipeline)) return few_tokens::fastest(problem, parts, parts);
  GemmPlan plan =
      with_parts({.pipeline = pipeline, .tile = choose_tile(problem, pipeline), .exchanged = true}, problem.k, parts);
  if (pipeline == Pipeline::mma) return plan;
  if (plan.splits > 1) {
    const bool fits_a_cluster = plan.splits <= kMaxBlocksInCluster;
    if (count_tiles(problem, plan.tile) * plan.splits <= 2 * kNominalSms) {
      plan.reduction = fits_a_cluster ? SplitKReduction::cluster : SplitKReduction::second_launch;
    } else {
      plan.reduction = SplitKReduction::registers;
      plan.tile.n = 128;
    }
  }
  if (plan.reduction != SplitKReduction::cluster && problem.n > plan.tile.m) plan.multicast.down = 2;
  return plan;
}

}  // namespace ulpbench::kernels::codes
