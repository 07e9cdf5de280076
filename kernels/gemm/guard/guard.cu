// The guard: the last stage of a split product. It computes again, in fp64, the elements that rule.cuh names.
//
// The rule needs Σ|a||b|, which costs as much as a product. So the guard tries cheaper evidence first, and stops as
// soon as no element of a tile is in doubt:
//
//   1. the lines' ranges, for a whole tile at once. Ordinary data ends here, in a few microseconds
//   2. the result's own magnitude
//   3. the first terms of each element; or, if most are in doubt, an upper bound for the whole tile
//   4. Σ|a||b| itself
//
// The tile is then multiplied in fp64, and only the elements that the rule names are stored.
#include <algorithm>

#include "kernels/gemm/dmma/mainloop.cuh"
#include "kernels/gemm/guard/estimates.cuh"
#include "kernels/gemm/ptx/barrier.cuh"
#include "kernels/runtime/grid.cuh"

namespace ulpbench::kernels {
namespace guard {
namespace {

using Shape = dmma::Config<128, 64>;
using Sums = dmma::Sums<Shape>;
constexpr int kWarps = Shape::kThreads / 32;

/// A bit for each of a thread's sums.
using Mask = std::uint32_t;
static_assert(Sums::kCount <= 32 && Shape::kTileM * Shape::kTileN <= Shape::kStages * Shape::kStageDoubles);

/// A tile's lines in shared memory: those of A, and then those of B. A line past the edge is all zeros.
struct TileLines {
  Line lines[Shape::kTileM + Shape::kTileN];
  float scales[Shape::kTileM + Shape::kTileN];
  float scaled_largest[Shape::kTileM + Shape::kTileN];
  float upper_bound;
};

extern __shared__ __align__(128) double stages[];

/// Leaves the tile's sums in `stages`: each thread's first, then each thread's second, and so on.
template <class Stored>
__device__ void multiply_in_fp64(const Preparation& job, Work tile, bool of_magnitudes) {
  const std::uint32_t kept_bits = of_magnitudes ? 0x7fffffff : 0xffffffff;
  Sums sums;
  sums.multiply<dmma::Widening<Stored>>(job.a.source, job.b.source, tile, stages, [&](float value) {
    return __uint_as_float(__float_as_uint(value) & kept_bits);
  });
  __syncthreads();
#pragma unroll
  for (int i = 0; i < Sums::kCount; ++i) stages[i * Shape::kThreads + threadIdx.x] = sums[i];
}

class Tile {
 public:
  __device__ Tile(const Preparation& job, const Output& output, const Work& work, TileLines& shared)
      : job_(job), output_(output), work_(work), shared_(shared) {}

  template <bool StoresFp32>
  __device__ void guard() {
    ask_results();
    if (job_.recipe.element == Element::fp16) {
      const bool is_mostly_in_doubt = __syncthreads_count(__popc(in_doubt_) > Sums::kCount / 2) > Shape::kThreads / 2;
      is_mostly_in_doubt ? ask_upper_bound() : ask_first_terms();
    }
#pragma unroll 1
    for (int pass = 0; pass < 2; ++pass) {
      const bool of_magnitudes = pass == 0;
      if (!__syncthreads_or((of_magnitudes ? in_doubt_ : to_redo_) != 0)) continue;
      with_stored_type(StoresFp32 ? Type::fp32 : job_.stored, [&]<class Stored>(std::type_identity<Stored>) {
        multiply_in_fp64<Stored>(job_, work_, of_magnitudes);
      });
      for (Mask left = of_magnitudes ? in_doubt_ : to_redo_; left != 0; left &= left - 1) {
        const int i = first_in(left);
        const double sum = stages[i * Shape::kThreads + threadIdx.x];
        if (!of_magnitudes) {
          store_rounded<1>(output_, place_of(i), {static_cast<float>(sum)});
        } else if (sum < limit_of(i)) {
          to_redo_ |= bit(i);
        }
      }
    }
  }

 private:
  __device__ static Mask bit(int i) { return Mask{1} << i; }
  __device__ static int first_in(Mask mask) { return __ffs(mask) - 1; }
  __device__ static int line_of_a(int i) { return Sums::row_of(i); }
  __device__ static int line_of_b(int i) { return Shape::kTileM + Sums::column_of(i); }
  __device__ ResultIndex place_of(int i) const {
    return {work_.batch, work_.row + Sums::row_of(i), work_.column + Sums::column_of(i)};
  }
  __device__ double limit_of(int i) const {
    return least_magnitude(shared_.lines[line_of_a(i)], shared_.lines[line_of_b(i)]);
  }
  __device__ float scaled_limit_of(int i) const {
    return static_cast<float>(limit_of(i) * shared_.scales[line_of_a(i)] * shared_.scales[line_of_b(i)]);
  }

  __device__ void load_lines() {
    for (int line = threadIdx.x; line < Shape::kTileM + Shape::kTileN; line += Shape::kThreads) {
      const bool is_a = line < Shape::kTileM;
      const Packing& side = is_a ? job_.a : job_.b;
      const int row = is_a ? work_.row + line : work_.column + line - Shape::kTileM;
      const bool exists = row < side.source.rows;
      const LineRange range = exists ? range_of(side, work_.batch, row) : LineRange{};
      const float inverse_scale = exists ? inverse_scale_of(side, work_.batch, row) : 1.0f;
      shared_.lines[line] = Line(range, inverse_scale, job_.recipe.element);
      shared_.scales[line] = inverse_of(inverse_scale);
      shared_.scaled_largest[line] = range.largest * inverse_of(inverse_scale);
    }
    if (threadIdx.x == 0) shared_.upper_bound = 0.0f;
    __syncthreads();
  }

  __device__ void ask_results() {
    float magnitudes[Sums::kCount];
    with_stored_type(output_.type, [&]<class Result>(std::type_identity<Result>) {
#pragma unroll
      for (int i = 0; i < Sums::kCount; ++i) {
        const ResultIndex place = place_of(i);
        magnitudes[i] = magnitude_from_result<Result>(
            output_, {place.matrix, min(place.row, output_.rows - 1), min(place.column, output_.columns - 1)});
      }
    });
    load_lines();
#pragma unroll
    for (int i = 0; i < Sums::kCount; ++i) {
      const bool overflows =
          may_overflow(shared_.scaled_largest[line_of_a(i)], shared_.scaled_largest[line_of_b(i)], job_.k);
      const ResultIndex place = place_of(i);
      to_redo_ |= Mask{overflows && place.row < output_.rows && place.column < output_.columns} << i;
      in_doubt_ |= Mask{magnitudes[i] < margin_for(job_.k) * limit_of(i)} << i;
    }
    in_doubt_ &= ~to_redo_;
  }

  /// Each group of lanes takes its elements one at a time. The warp stops at the first that stays in doubt, since the
  /// whole tile must then be multiplied anyway, or once it has spent about as long as that would take.
  __device__ void ask_first_terms() {
    const int lane = threadIdx.x % 32;
    const unsigned group = ((1U << kSearchers) - 1) << lane / kSearchers * kSearchers;
    int first = 0;
    float sum = 0.0f;
    for (int steps = 16 + job_.k / 16; steps > 0; --steps) {
      const unsigned with_doubts = __ballot_sync(~0u, in_doubt_ != 0);
      if (with_doubts == 0 || __any_sync(~0u, first >= job_.k)) return;
      const bool searches = (with_doubts & group) != 0;
      const int owner = searches ? first_in(with_doubts & group) : lane;
      const int i = max(first_in(in_doubt_), 0);
      const ResultIndex own = place_of(i);
      const ResultIndex place{own.matrix, __shfl_sync(~0u, own.row, owner), __shfl_sync(~0u, own.column, owner)};
      const float enough = __shfl_sync(~0u, margin_for(job_.k) * scaled_limit_of(i), owner);
      if (searches) sum += share_of_terms(job_, place, first);
      if (searches) first += kSearchedTerms;
      float of_group = sum;
#pragma unroll
      for (int distance = 1; distance < kSearchers; distance *= 2) of_group += __shfl_xor_sync(~0u, of_group, distance);
      const bool is_cleared = searches && of_group >= enough;
      if (!is_cleared) continue;
      if (lane == owner) in_doubt_ &= ~bit(i);
      first = 0;
      sum = 0.0f;
    }
  }

  __device__ void ask_upper_bound() {
    // A subnormal high part may be half of its value, in each operand.
    const float most = 4 * margin_for(job_.k) * most_in_tile<Shape>(job_, work_, shared_.upper_bound);
    for (Mask left = in_doubt_; left != 0; left &= left - 1) {
      if (most < scaled_limit_of(first_in(left))) to_redo_ |= bit(first_in(left));
    }
    in_doubt_ &= ~to_redo_;
  }

  const Preparation& job_;
  const Output& output_;
  Work work_;
  TileLines& shared_;
  Mask in_doubt_ = 0;
  Mask to_redo_ = 0;
};

/// Each warp looks at the ranges of one tile, and then the block takes those that are not clear in turn.
/// fp32 operands have a kernel of their own: among the loops of the other types, theirs is scheduled a fifth slower.
template <bool StoresFp32>
__global__ void __launch_bounds__(Shape::kThreads, Shape::kBlocksPerSm)
    guard_split_product(const __grid_constant__ Preparation job, const __grid_constant__ Output output,
                        const __grid_constant__ Scheduler scheduler) {
  __shared__ TileLines lines;
  for (unsigned first = blockIdx.x; first < scheduler.count(); first += kWarps * gridDim.x) {
    const unsigned own = first + threadIdx.x / 32 * gridDim.x;
    const bool clear = own >= scheduler.count() || is_clear<Shape>(job, scheduler(own));
#if __CUDA_ARCH__ >= 900
    ptx::wait_for_prior_grid();  // Prepare has long finished, but the mainloop may not have.
#endif
    if (__syncthreads_and(clear)) continue;
#pragma unroll 1
    for (int warp = 0; warp < kWarps; ++warp) {
      if (__syncthreads_or(!clear && threadIdx.x / 32 == warp))
        Tile(job, output, scheduler(first + warp * gridDim.x), lines).guard<StoresFp32>();
    }
  }
}

/// Code that the driver made from Ampere's PTX does not wait for the mainloop, so it must not start early.
bool can_be_dependent() {
  cudaFuncAttributes attributes{};
  check(cudaFuncGetAttributes(&attributes, guard_split_product<true>), "reading the guard's properties");
  return attributes.ptxVersion >= 90;
}

}  // namespace
}  // namespace guard

void guard_split(const Preparation& job, const Output& output, Pipeline pipeline, Stream stream) {
  using guard::Shape;
  const Mainloop whole{.a = job.a.source, .b = job.b.source, .k = job.k, .batch = job.batch, .k_per_split = job.k};
  const Scheduler scheduler(whole, {Shape::kTileM, Shape::kTileN});
  const unsigned blocks = std::min<unsigned>(scheduler.count(), multiprocessor_count() * Shape::kBlocksPerSm);
  Grid grid{blocks, Shape::kThreads, stream, Shape::kSharedBytes};
  if (pipeline == Pipeline::wgmma) {
    static const bool on_hopper = guard::can_be_dependent();
    grid.is_dependent_launch = on_hopper;
  }
  const auto kernel = job.stored == Type::fp32 ? guard::guard_split_product<true> : guard::guard_split_product<false>;
  grid.launch("guarding the split product", kernel, job, output, scheduler);
}

}  // namespace ulpbench::kernels
