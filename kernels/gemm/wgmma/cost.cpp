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

/// The limits overlap, but not perfectly: two that are equal cost a fifth more than one.
double slowest_of(std::initializer_list<double> times) {
  double sum = 0;
  for (const double time : times) sum += time * time * time * time;
  return std::sqrt(std::sqrt(sum));
}

/// The lines that L2 sends for one block's k-tile. It merges some requests for the same line that come at the same
/// time, but none that a multicast makes for several blocks. So it pays to share the operand that fewer tiles need.
double lines_from_l2(const Gemm& problem, const GemmPlan& plan, double rows, double waves) {
  const double merging = waves > 1 ? 0.09 : 0.41;  // Blocks fall out of step after their first tile.
  const auto unmerged = [&](std::int64_t tiles) { return 1 / (1 + merging * std::log2(tiles)); };
  const auto [down, across] = plan.multicast;
  const std::int64_t row_tiles = ceil_div(problem.m, plan.tile.m);
  const double turning = static_cast<double>(down - std::gcd(row_tiles, down)) / static_cast<double>(row_tiles);
  return rows * (across > 1 ? 1.0 / across : unmerged(ceil_div(problem.n, plan.tile.n))) +
         plan.tile.n * (down > 1 ? turning + (1 - turning) / down : unmerged(row_tiles));
}

}  // namespace

std::int64_t room_for_clusters(const GemmPlan& plan, std::int64_t sms) {
  return std::max<std::int64_t>(kRoom.at(cluster_size(plan)) * sms / kNominalSms, 1);
}

std::int64_t count_pieces(const Gemm& problem, const GemmPlan& plan) {
  const std::int64_t tiles =
      ceil_div(problem.m, plan.tile.m) * ceil_div(problem.n, plan.tile.n * plan.multicast.across);
  return problem.batch * ceil_div(tiles, plan.multicast.down) *
         (plan.reduction == SplitKReduction::second_launch ? plan.splits : 1);
}

std::int64_t count_waves(const Gemm& problem, const GemmPlan& plan) {
  return std::max<std::int64_t>(ceil_div(count_pieces(problem, plan), room_for_clusters(plan, kNominalSms)), 1);
}

double cost_of(const Gemm& problem, const GemmPlan& plan) {
  const auto waves = static_cast<double>(count_waves(problem, plan));
  const double blocks = static_cast<double>(count_pieces(problem, plan) * cluster_size(plan)) / waves;
  const bool takes_one_part = plan.splits > 1 && plan.reduction != SplitKReduction::registers;
  const auto k_tiles =
      static_cast<double>(ceil_div(std::max<std::int64_t>(takes_one_part ? plan.k_per_split : problem.k, 1), 64));
  const double m = plan.tile.m;
  const double n = plan.tile.n;
  const double rows = std::min(m, static_cast<double>(round_up(problem.m, 8)));
  const double results = rows * n / (128 * 256);  // As a share of the largest tile's.
  const double operand_bytes =
      2.0 * static_cast<double>(problem.batch * (problem.m + problem.n)) * static_cast<double>(problem.k);
  const bool has_few_rows = problem.m <= kFewRows;

  const double tensor_cores = 0.61 * m * n / (128 * 256);
  const double shared_memory = 0.4e-3 * (m + n * m / 64) + 0.055e-3 * (330 + rows + n);  // Consumers read; TMA writes.
  const double l2 = 2.8e-3 * lines_from_l2(problem, plan, rows, waves) * blocks / kNominalSms;
  // SMs come in pairs with one link to L2. Lone blocks take a pair each while there are enough.
  const double blocks_on_link = cluster_size(plan) > 1 || 2 * blocks > kNominalSms ? 2 : 1;
  const double link = 0.69e-3 * (rows / plan.multicast.across + n / plan.multicast.down) * blocks_on_link;
  const double memory = operand_bytes / 9e6 / (waves * k_tiles);  // A fitted weight, and not the bandwidth.
  // Blocks that wait for the same lines of B get in each other's way.
  const auto fetches_of_b = static_cast<double>(ceil_div(problem.m, plan.tile.m * plan.multicast.down));
  const double crowding = has_few_rows ? 1 + 0.35 * (fetches_of_b - 1) : 1;
  const double lockstep = plan.multicast.blocks() > 2 ? 1.033 : 1;
  double tile =
      k_tiles * crowding * lockstep * slowest_of({tensor_cores, shared_memory, l2, link, memory}) + 3.8 * results;
  if (plan.reduction == SplitKReduction::cluster) {
    tile += 0.11 + 0.018 * plan.splits + 6.2 * results + (has_few_rows ? 0.06 * tile : 0);
  }
  if (plan.reduction == SplitKReduction::registers) tile += 0.34 * (plan.splits - 1) * results;
  const bool launches_twice = plan.splits > 1 && plan.reduction == SplitKReduction::second_launch;
  return waves * tile + (launches_twice ? 4 + 0.1 * waves * blocks * results : 0);
}

}  // namespace ulpbench::kernels::hopper
