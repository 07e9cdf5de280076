#include "kernels/gemm/thin_plan.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <tuple>

#include "kernels/gemm/plan.hpp"
#include "kernels/gemm/tiles.hpp"
#include "kernels/runtime/arch.hpp"
#include "kernels/runtime/integers.hpp"

namespace ulpbench::kernels {
namespace {

std::int64_t short_rows(const Gemm& problem) { return std::min(problem.m, problem.n); }

/// One operand is large, and the other has at most `rows` rows.
bool is_thin(const Gemm& problem, int rows) {
  return short_rows(problem) > 0 && short_rows(problem) <= rows && std::max(problem.m, problem.n) >= 1024 &&
         problem.k > 0 && problem.batch > 0;
}

// fp32-fma

constexpr double kLaunchCost = 2e7;

std::int64_t tile_count(const Gemm& problem, TileShape tile) {
  return problem.batch * ceil_div(problem.m, tile.m) * ceil_div(problem.n, tile.n);
}

/// The time until the busiest SM has finished, in the unit of `fma_cost`.
double time_of(const Gemm& problem, TileShape tile, int fma_cost, std::int64_t splits) {
  constexpr double kLoneBlock = 1.15;      // A small block alone on its SM has too few warps to keep it busy.
  constexpr std::int64_t kEpilogueK = 32;  // Starting and ending a tile take as long as this much of K.
  const std::int64_t blocks = ceil_div(tile_count(problem, tile) * splits, kNominalSms);
  const std::int64_t depth = splits > 1 ? round_up(ceil_div(problem.k, splits), 128) : problem.k;
  return (blocks == 1 && tile.m * tile.n < 128 * 128 ? kLoneBlock : 1.0 * blocks) * tile.m * tile.n * fma_cost *
         (depth + kEpilogueK);
}

double time_of_square(const Gemm& problem, const GemmPlan& plan) {
  return time_of(problem, plan.tile, plan.tile.m == 128 ? 54 : 80, plan.splits);  // As in OblongTile.
}

struct TimedPlan {
  ThinPlan plan;
  double time = std::numeric_limits<double>::infinity();
};

TimedPlan fastest_oblong(const Gemm& problem, std::int64_t splits, bool b_may_be_long) {
  TimedPlan best;
  for (const bool long_is_b : {false, b_may_be_long}) {
    for (const auto [long_side, short_side, cost] : kOblongTiles) {
      const TileShape tile = long_is_b ? TileShape{short_side, long_side} : TileShape{long_side, short_side};
      const double time = time_of(problem, tile, cost, splits);
      if (time < best.time) best = {{ThinKernel::oblong, long_is_b, long_side, short_side}, time};
    }
  }
  return best;
}

/// More parts fill the card, but each one's sums are written and read again, by a second launch.
std::optional<std::int64_t> fma_splits(const Gemm& problem) {
  constexpr double kPartialSumCost = 27;
  constexpr std::int64_t kShortestPart = 256;
  if (!is_thin(problem, 128)) return std::nullopt;
  const double sums = 1.0 * problem.batch * problem.m * problem.n;
  // Four blocks on each SM are plenty, and that bounds the workspace.
  const std::int64_t tiles = problem.batch * ceil_div(std::max(problem.m, problem.n), 128);
  const std::int64_t most = std::min(problem.k / kShortestPart, 4 * kNominalSms / tiles);
  std::int64_t best = 1;
  double best_time = fastest_oblong(problem, 1, true).time;
  for (std::int64_t splits = 2; splits <= most; ++splits) {
    const double time = fastest_oblong(problem, splits, true).time + kLaunchCost + kPartialSumCost * sums * splits;
    if (time < best_time) std::tie(best, best_time) = std::pair(splits, time);
  }
  return best;
}

ThinPlan plan_fma(const Gemm& problem, const GemmPlan& usual) {
  if (const std::int64_t side = std::max(problem.n, problem.k); side <= 16) {
    return side <= 4 ? ThinPlan{ThinKernel::tiny_rows, false, 512, 4} : ThinPlan{ThinKernel::tiny_rows, false, 256, 16};
  }
  if (problem.k % 4 != 0) return {};
  const bool b_is_k_major = problem.layout == Layout::nt || problem.layout == Layout::tt;
  const TimedPlan oblong = fastest_oblong(problem, usual.splits, b_is_k_major);
  return oblong.time < time_of_square(problem, usual) ? oblong.plan : ThinPlan{};
}

// fp16x3

constexpr std::int64_t kLongestShortRow = 256;
constexpr std::int64_t kLargestBatch = 65535;  // It is a side of the grid.

std::int64_t longest_part(const Gemm& problem) {
  return std::int64_t{64} * warps_for_long_rows(short_rows(problem), problem.k);
}

/// Beyond 64 rows the usual pipeline wins back its pass over the long operand. Each product of a batch needs a
/// cluster of its own.
bool has_long_rows(const Gemm& problem, Arch arch) {
  return traits_of(arch).has_thin_kernels && is_thin(problem, 64) && problem.k > longest_part(problem) &&
         problem.k % 4 == 0 && problem.k <= kLargestCluster * longest_part(problem) &&
         problem.batch <= kNominalSms / kLargestCluster;
}

/// With a shorter K the planes stay in L2.
bool has_few_results(const Gemm& problem) {
  return std::max(problem.m, problem.n) <= 64 && problem.k >= 65536 && problem.k % 4 == 0 &&
         problem.layout == Layout::nt && problem.batch <= kLargestBatch;
}

ThinPlan plan_fp16x3(const Gemm& problem, Arch arch, const GemmPlan& usual) {
  if (!traits_of(arch).has_thin_kernels || problem.operand_type != Type::fp32) return {};
  const bool long_is_b = problem.n > problem.m;
  const int rows = static_cast<int>(short_rows(problem));
  if (problem.k <= kLongestShortRow) {
    if (!is_thin(problem, kMostRowsBesideShortRows) || usual.splits > 1 || problem.batch > kLargestBatch) return {};
    return {ThinKernel::short_rows, long_is_b, 16, round_up(rows, 16)};
  }
  if (has_few_results(problem) && usual.splits > kMaxBlocksInCluster) return {ThinKernel::few_results, false, 64, 64};
  const std::int64_t part = usual.splits > 1 ? usual.k_per_split : problem.k;
  // A lone block would send its messages to itself, which fails under compute-sanitizer.
  const bool fits = usual.splits > 1 && part <= longest_part(problem) && usual.splits <= kLargestCluster;
  if (!has_long_rows(problem, arch) || !fits || problem.layout != Layout::nt) return {};
  return {ThinKernel::long_rows, long_is_b, 16, static_cast<int>(std::bit_ceil<unsigned>(std::max(rows, 8)))};
}

}  // namespace

std::optional<std::int64_t> thin_splits(const Gemm& problem, Arch arch) {
  if (problem.method == GemmMethod::fp32_fma) return fma_splits(problem);
  if (problem.method != GemmMethod::fp16x3 || !has_long_rows(problem, arch)) return std::nullopt;
  return ceil_div(problem.k, longest_part(problem));
}

ThinPlan plan_thin(const Gemm& problem, Arch arch, const GemmPlan& usual) {
  if (problem.method == GemmMethod::fp32_fma) return plan_fma(problem, usual);
  return problem.method == GemmMethod::fp16x3 ? plan_fp16x3(problem, arch, usual) : ThinPlan{};
}

bool packing_pays(const Gemm& problem, const GemmPlan& otherwise) {
  constexpr int kFmaCost = 48;
  constexpr double kTransposeCost = 30;  // Of one value.
  if (problem.method != GemmMethod::fp32_fma || otherwise.thin.kernel == ThinKernel::tiny_rows) return false;
  // Prepare takes each k as a line.
  if (problem.batch * problem.k > kMaxExtent) return false;
  const double values = 1.0 * problem.batch * (problem.m + problem.n) * problem.k;
  const double time =
      time_of(problem, kPackedTile, kFmaCost, otherwise.splits) + 2 * kLaunchCost + kTransposeCost * values;
  const bool is_oblong = otherwise.thin.kernel == ThinKernel::oblong;
  return time < (is_oblong ? fastest_oblong(problem, otherwise.splits, true).time : time_of_square(problem, otherwise));
}

std::string describe(const ThinPlan& plan) {
  const std::string along_long = std::to_string(plan.long_side);
  const std::string along_short = std::to_string(plan.short_side);
  const std::string tile = plan.long_is_b ? along_short + "x" + along_long : along_long + "x" + along_short;
  const bool on_cuda_cores = plan.kernel == ThinKernel::tiny_rows || plan.kernel == ThinKernel::oblong;
  return on_cuda_cores ? "ffma " + tile : "mma.sync " + tile + ", split in registers";
}

}  // namespace ulpbench::kernels
