#include "kernels/gemm/wgmma/cost.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "kernels/runtime/integers.hpp"

namespace ulpbench::kernels::hopper {
namespace {

/// How many clusters of each size run at a time. A cluster lies within one group of 16 or 18 SMs, so some SMs are left.
constexpr std::array<std::int64_t, kMaxBlocksInCluster + 1> kRoom{0,  kNominalSms, kNominalSms / 2, 39, 30, 22, 17,
                                                                  15, 15};

/// The places in `Weights`. A time is that of the largest tile, 128x256, or of one line of 128 bytes.
enum Weight : std::uint8_t {
  // What a k-tile may wait for.
  kTensorCores,
  kSharedRead,
  kHandshake,  ///< between producers and consumers
  kLatency,    ///< of a load, which the stages share
  kLatencyOfMemory,
  kL2,
  kLink,    ///< from L2 to a pair of SMs
  kMemory,  ///< for a million bytes
  // What changes those.
  kMergingInOneWave,
  kMergingLater,  ///< Blocks fall out of step after their first tile.
  kCrowding,      ///< Blocks that wait for the same lines of a weight get in each other's way.
  kLockstep,      ///< of a multicast to more than two blocks
  kFewReaders,    ///< Memory reaches its bandwidth only if all SMs ask for lines.
  // Once for each tile.
  kNextTile,
  kStore,
  kTransposedStore,
  kSplitLines,    ///< where a tile's rows start inside a cache line
  kSplitSectors,  ///< or even inside a sector of 32 bytes
  kPartInTurn,
  kClusterBarriers,
  kClusterStore,
  // Once.
  kLaunch,
  kClusterLaunch,
  kLastStore,
  kSecondLaunch,
  kPartInWorkspace,
};
static_assert(kPartInWorkspace + 1 == Weights().size());

/// The limits overlap, but not perfectly: two that are equal cost a tenth more than one.
double slowest_of(std::initializer_list<double> times) {
  double sum = 0;
  for (const double time : times) sum += time * time * time * time * time * time * time * time;
  return std::sqrt(std::sqrt(std::sqrt(sum)));
}

/// What one block does.
struct Share {
  Share(const Gemm& problem, const GemmPlan& plan)
      : tiles(count_tiles(problem, plan)),
        waves(static_cast<double>(count_waves(problem, plan))),
        blocks(static_cast<double>(count_pieces(problem, plan) * cluster_size(plan)) / waves),
        rows(static_cast<double>(
            std::min<std::int64_t>(plan.tile.m, round_up(plan.exchanged ? problem.n : problem.m, 8)))),
        results(rows * plan.tile.n / (128 * 256)) {
    const bool takes_one_part = plan.splits > 1 && plan.reduction != SplitKReduction::registers;
    k_tiles =
        static_cast<double>(ceil_div(std::max<std::int64_t>(takes_one_part ? plan.k_per_split : problem.k, 1), 64));
  }

  TileCounts tiles;
  double waves;
  double blocks;  ///< at a time
  double rows;    ///< that it loads of the kernel's A
  double results;
  double k_tiles = 0;
};

/// The lines that L2 sends for one block's k-tile. It merges some requests for the same line that come at the same
/// time, but none that a multicast makes for several blocks. So it pays to share the operand that fewer tiles need.
double lines_from_l2(const GemmPlan& plan, const Share& share, double merging) {
  const auto unmerged = [&](std::int64_t tiles) { return 1 / (1 + merging * std::log2(tiles)); };
  const auto [down, across] = plan.multicast;
  const double turning =
      static_cast<double>(down - std::gcd(share.tiles.down, down)) / static_cast<double>(share.tiles.down);
  return share.rows * (across > 1 ? 1.0 / across : unmerged(share.tiles.across)) +
         plan.tile.n * (down > 1 ? turning + (1 - turning) / down : unmerged(share.tiles.down));
}

double cost_of_k_tile(const Gemm& problem, const GemmPlan& plan, const Share& share, const Weights& weight) {
  const double m = plan.tile.m;
  const double n = plan.tile.n;
  const auto [down, across] = plan.multicast;
  const double stages = std::min(std::floor(226.0 * 8 / (m + n)), 12.0);
  const double merging = weight[share.waves > 1 ? kMergingLater : kMergingInOneWave];
  // SMs come in pairs with one link to L2. Lone blocks take a pair each while there are enough.
  const double blocks_on_link = cluster_size(plan) > 1 || 2 * share.blocks > kNominalSms ? 2 : 1;
  const double megabytes =
      2e-6 * static_cast<double>(problem.batch * (problem.m + problem.n)) * static_cast<double>(problem.k);
  const double few_readers = 1 + weight[kFewReaders] * (kNominalSms / share.blocks - 1);
  const double time = slowest_of({
      weight[kTensorCores] * m * n / (128 * 256),
      weight[kSharedRead] * (m + n * m / 64) + weight[kHandshake],
      weight[problem.m <= kFewRows ? kLatencyOfMemory : kLatency] / stages,
      weight[kL2] * lines_from_l2(plan, share, merging) * share.blocks / kNominalSms,
      weight[kLink] * (share.rows / across + n / down) * blocks_on_link,
      weight[kMemory] * few_readers * megabytes / (share.waves * share.k_tiles),
  });
  const auto fetches_of_weight =
      static_cast<double>(plan.exchanged ? ceil_div(share.tiles.across, across) : ceil_div(share.tiles.down, down));
  return time * (1 + (problem.m <= kFewRows ? weight[kCrowding] * (fetches_of_weight - 1) : 0) +
                 (plan.multicast.blocks() > 2 ? weight[kLockstep] : 0));
}

}  // namespace

// clang-format off
const Weights kFittedWeights{
#include "kernels/gemm/wgmma/weights.inc"
};
// clang-format on

std::int64_t room_for_clusters(const GemmPlan& plan, std::int64_t sms) {
  return std::max<std::int64_t>(kRoom.at(cluster_size(plan)) * sms / kNominalSms, 1);
}

TileCounts count_tiles(const Gemm& problem, const GemmPlan& plan) {
  return {ceil_div(plan.exchanged ? problem.n : problem.m, plan.tile.m),
          ceil_div(plan.exchanged ? problem.m : problem.n, plan.tile.n)};
}

std::int64_t count_pieces(const Gemm& problem, const GemmPlan& plan) {
  const auto [down, across] = count_tiles(problem, plan);
  const std::int64_t tiles = down * ceil_div(across, plan.multicast.across);
  return problem.batch * ceil_div(tiles, plan.multicast.down) *
         (plan.reduction == SplitKReduction::second_launch ? plan.splits : 1);
}

std::int64_t count_waves(const Gemm& problem, const GemmPlan& plan) {
  return std::max<std::int64_t>(ceil_div(count_pieces(problem, plan), room_for_clusters(plan, kNominalSms)), 1);
}

double cost_of(const Gemm& problem, const GemmPlan& plan, const Weights& weights) {
  const Share share(problem, plan);
  double tile = share.k_tiles * cost_of_k_tile(problem, plan, share, weights) + weights[kNextTile];
  double once = weights[kLaunch] + (cluster_size(plan) > 1 ? weights[kClusterLaunch] : 0);
  if (plan.reduction == SplitKReduction::cluster) {
    tile += weights[kClusterBarriers] + weights[kClusterStore] * share.results;
    return share.waves * tile + once;
  }
  const double awkwardness = plan.exchanged ? weights[kTransposedStore]
                                            : (plan.tile.n % 64 != 0 ? weights[kSplitLines] : 0) +
                                                  (plan.tile.n % 16 != 0 ? weights[kSplitSectors] : 0);
  const double stored =
      share.rows * (plan.tile.n < 64 ? plan.tile.n : round_up(plan.tile.n, 64)) / (128 * 256);  // In whole boxes.
  tile += (weights[kStore] + awkwardness) * stored;
  once += weights[kLastStore] * stored;
  if (plan.reduction == SplitKReduction::registers) {
    tile += weights[kPartInTurn] * (plan.splits - 1) * share.results;
  } else if (plan.splits > 1) {
    once += weights[kSecondLaunch] + weights[kPartInWorkspace] * share.waves * share.blocks * share.results;
  }
  return share.waves * tile + once;
}

}  // namespace ulpbench::kernels::hopper
