// Prepare: casts, scales, splits, transposes and pads operands into K-major planes.
//
// It moves each byte once, so it runs at the speed of memory. Scaling needs a row's largest value before the
// row's first value can be written; the block keeps the row in registers meanwhile, instead of reading it twice.
// Only a column that needs a scale is read twice. Split operands are measured in the same way, for the guard.
#include <algorithm>

#include "kernels/gemm/convert.cuh"
#include "kernels/gemm/guard/rule.cuh"
#include "kernels/gemm/ptx/barrier.cuh"
#include "kernels/gemm/stages.hpp"
#include "kernels/runtime/block.cuh"
#include "kernels/runtime/grid.cuh"
#include "kernels/runtime/integers.hpp"

namespace ulpbench::kernels {
namespace {

constexpr int kWidth = 4;  // Values in one access.
using Values = Packet<float, kWidth>;

constexpr bool scales_lines(const Recipe& recipe) { return recipe.scaling == Scaling::per_line; }

constexpr bool measures_lines(const Recipe& recipe) { return scales_lines(recipe) || is_guarded(recipe); }

/// The magnitude as an integer that orders like it. Infinities and NaN count only for the guard.
__device__ std::uint32_t magnitude_of(float x, const Recipe& recipe) {
  const std::uint32_t bits = __float_as_uint(x) & 0x7fffffff;
  return bits < (is_guarded(recipe) ? 0xffffffff : 0x7f800000) ? bits : 0;
}

/// The power of two that moves `largest` into [2^14, 2^15) for fp16 and into [2^7, 2^8) for e4m3. It stops at
/// 2^126, so that it and its inverse are both normal numbers.
template <Element To>
__device__ float scale_for(std::uint32_t largest, const Recipe& recipe) {
  if (!scales_lines(recipe)) return 1.0f;
  constexpr int kTopExponent = To == Element::e4m3 ? 7 : 14;
  const int shift = largest == 0 ? 0 : min(kTopExponent + 127 - static_cast<int>(largest >> 23), 126);
  return __uint_as_float((127 + shift) << 23);
}

/// One thread does this for each line.
template <Element To>
__device__ void write_measures(const Preparation& job, const Packing& packing, std::int64_t line,
                               std::uint32_t largest) {
  if (scales_lines(job.recipe)) packing.scales[line] = inverse_of(scale_for<To>(largest, job.recipe));
  if (is_guarded(job.recipe)) packing.ranges[line].largest = __uint_as_float(largest);
}

/// Rows are padded with zeros to a whole number of 16-byte units.
template <Element To>
__device__ unsigned padded_length(const Preparation& job) {
  return round_up<unsigned>(job.k, 16 / size_of(To));
}

/// Where one row of the planes goes.
template <Element To>
struct PackedRow {
  __device__ PackedRow(const Preparation& job, const Packing& packing, std::int64_t matrix, int row)
      : recipe(job.recipe),
        plane_bytes(packing.source.rows * packing.pitch_bytes),
        start(packing.planes + matrix * plane_count(recipe.decomposition) * plane_bytes + row * packing.pitch_bytes) {}

  __device__ void store(std::int64_t k, Values values, float scale) const {
    if (scales_lines(recipe)) {
#pragma unroll
      for (float& value : values.values) value = __fmul_rn(value, scale);
    }
    store_as<To>(values, start + k * size_of(To), recipe.decomposition, plane_bytes);
  }

  Recipe recipe;
  std::int64_t plane_bytes;
  std::byte* start;
};

constexpr int kHeld = 4;              // Accesses that each thread has in flight, and keeps in registers.
constexpr int kStride = 32 * kWidth;  // Values from one of them to the next.

/// Blocks of one warp start more slowly than they finish such a row.
constexpr int kShortRowsInBlock = 4;

/// A block takes one row of a K-major operand, or a warp does if that is enough. blockIdx.y shares out a long row that
/// is not measured.
template <Element To>
__global__ void __launch_bounds__(1024)
    pack_rows(const __grid_constant__ Preparation job, unsigned rows_of_a, unsigned rows) {
#if __CUDA_ARCH__ >= 900
  ptx::launch_dependents();  // The mainloop may set itself up. It waits for all of this launch.
#endif
  const unsigned index = blockIdx.x * blockDim.y + threadIdx.y;
  if (index >= rows) return;
  const Packing& packing = index < rows_of_a ? job.a : job.b;
  const Operand& source = packing.source;
  const unsigned row_of_batch = index < rows_of_a ? index : index - rows_of_a;
  const int matrix = row_of_batch / source.rows;
  const int row = row_of_batch % source.rows;
  const std::byte* start = source.data + matrix * source.matrix_bytes + row * source.pitch_bytes;
  const unsigned length = job.k;
  const unsigned span = blockDim.x * kWidth * kHeld;
  const unsigned own = threadIdx.x / 32 * kHeld * kStride + threadIdx.x % 32 * kWidth;

  Values held[kHeld];
  const auto load = [&](unsigned k) {
    with_stored_type(job.stored, [&]<class T>(std::type_identity<T>) {
      const T* from = reinterpret_cast<const T*>(start) + k;
      const int left = length - k;
      if (is_aligned(source) && left >= (kHeld - 1) * kStride + kWidth) {
#pragma unroll
        for (int i = 0; i < kHeld; ++i) held[i] = load_aligned<kWidth>(from + i * kStride);
      } else {
#pragma unroll
        for (int i = 0; i < kHeld; ++i) held[i] = load_padded<kWidth>(from + i * kStride, left - i * kStride);
      }
    });
  };
  float scale = 1.0f;
  guard::Counter<To> counter;
  const auto store = [&](unsigned k) {
    const PackedRow<To> packed(job, packing, matrix, row);
#pragma unroll
    for (int i = 0; i < kHeld; ++i) {
      if (k + i * kStride >= padded_length<To>(job)) break;
      packed.store(std::int64_t{k} + i * kStride, held[i], scale);
      if (is_guarded(job.recipe)) counter.count(held[i].values);
    }
  };

  const bool is_held = measures_lines(job.recipe) && length <= span;
  if (measures_lines(job.recipe)) {
    if (is_guarded(job.recipe) && threadIdx.x == 0) packing.ranges[row_of_batch] = {};
    std::uint32_t largest = 0;
#pragma unroll 1
    for (unsigned k = own; k < padded_length<To>(job); k += span) {
      load(k);
#pragma unroll
      for (int i = 0; i < kHeld * kWidth; ++i) {
        largest = max(largest, magnitude_of(held[i / kWidth].values[i % kWidth], job.recipe));
      }
    }
    __syncwarp();  // The range is cleared before any lane adds to it.
    largest = blockDim.x == 32 ? __reduce_max_sync(~0U, largest) : block_max(largest);
    scale = scale_for<To>(largest, job.recipe);
    counter = {__uint_as_float(largest), scale};
    if (threadIdx.x == 0) write_measures<To>(job, packing, row_of_batch, largest);
    if (job.only_measures) return;
  }
#pragma unroll 1
  for (unsigned k = blockIdx.y * span + own; k < padded_length<To>(job); k += gridDim.y * span) {
    if (!is_held) load(k);
    store(k);
  }
  if (is_guarded(job.recipe)) counter.add_to(packing.ranges[row_of_batch]);
}

constexpr int kColumns = 32;  // A block transposes kDepth x kColumns at a time, through shared memory.
constexpr int kDepth = 128;
constexpr int kWarps = 8;
constexpr int kScalingWarps = 32;
/// Up to this K, a launch for the scales costs more than it saves.
constexpr int kShortColumn = 4 * kDepth;

/// A block's kColumns columns of a K×M or K×N operand. Those of A come first.
struct Strip {
  __device__ Strip(const Preparation& job, unsigned strips_of_a)
      : Strip(job, blockIdx.x < strips_of_a ? job.a : job.b,
              blockIdx.x < strips_of_a ? blockIdx.x : blockIdx.x - strips_of_a) {}

  __device__ Strip(const Preparation& job, const Packing& packing, unsigned index)
      : job(job),
        packing(packing),
        matrix(index / ceil_div(packing.source.rows, kColumns)),
        first_column(index % ceil_div(packing.source.rows, kColumns) * kColumns) {}

  __device__ int columns_from(int column) const { return packing.source.rows - first_column - column; }
  __device__ bool has_column(int column) const { return columns_from(column) > 0; }
  __device__ std::int64_t line_of(int column) const { return matrix * packing.source.rows + first_column + column; }

  template <class T>
  __device__ const T* at(std::int64_t k, int column) const {
    const Operand& source = packing.source;
    const std::byte* top = source.data + matrix * source.matrix_bytes + (first_column + column) * sizeof(T);
    return reinterpret_cast<const T*>(top + k * source.pitch_bytes);
  }

  /// Loads kDepth values of each column. Each lane has one column, and the warps take turns along K.
  __device__ void load(std::int64_t first) {
    with_stored_type(job.stored, [&]<class T>(std::type_identity<T>) {
#pragma unroll
      for (int i = 0; i < kDepth / kWarps; ++i) {
        const std::int64_t k = first + i * kWarps + warp;
        held[i] = k < job.k && has_column(lane) ? static_cast<float>(*at<T>(k, lane)) : 0.0f;
      }
    });
  }

  /// Reads all of K, kWidth columns in each thread. The whole block must call it, and the first warp writes.
  template <Element To, int Warps>
  __device__ void measure() const {
    constexpr int kThreadsAcross = kColumns / kWidth;
    constexpr int kThreadsAlongK = Warps * 32 / kThreadsAcross;
    const int column = threadIdx.x % kThreadsAcross * kWidth;
    std::uint32_t largest[kWidth] = {};
    for (std::int64_t first = threadIdx.x / kThreadsAcross; first < job.k; first += kHeld * kThreadsAlongK) {
      // Past the end of K a thread reads the last values again, which changes nothing.
      const auto k_of = [&](int i) { return min(first + i * kThreadsAlongK, std::int64_t{job.k} - 1); };
      Values lines[kHeld];
      with_stored_type(job.stored, [&]<class T>(std::type_identity<T>) {
        if (is_aligned(packing.source) && columns_from(column) >= kWidth) {
#pragma unroll
          for (int i = 0; i < kHeld; ++i) lines[i] = load_aligned<kWidth>(at<T>(k_of(i), column));
        } else {
#pragma unroll
          for (int i = 0; i < kHeld; ++i) lines[i] = load_padded<kWidth>(at<T>(k_of(i), column), columns_from(column));
        }
      });
#pragma unroll
      for (int i = 0; i < kHeld * kWidth; ++i) {
        largest[i % kWidth] = max(largest[i % kWidth], magnitude_of(lines[i / kWidth].values[i % kWidth], job.recipe));
      }
    }

    __shared__ std::uint32_t largest_of[kColumns];
    if (warp == 0) largest_of[lane] = 0;
    __syncthreads();
#pragma unroll
    for (int i = 0; i < kWidth; ++i) atomicMax(&largest_of[column + i], largest[i]);
    __syncthreads();
    if (warp != 0 || !has_column(lane)) return;
    if (is_guarded(job.recipe)) packing.ranges[line_of(lane)] = {};
    write_measures<To>(job, packing, line_of(lane), largest_of[lane]);
  }

  const Preparation& job;
  const Packing& packing;
  std::int64_t matrix;
  int first_column;
  int lane = threadIdx.x % 32;
  int warp = threadIdx.x / 32;
  float held[kDepth / kWarps];
};

/// One large block for each strip. There may be fewer strips than SMs, so each needs many loads in flight.
template <Element To>
__global__ void __launch_bounds__(kScalingWarps * 32)
    measure_columns(const __grid_constant__ Preparation job, unsigned strips_of_a) {
  Strip(job, strips_of_a).measure<To, kScalingWarps>();
}

/// One block for each strip; blockIdx.y shares out a strip that is not measured, or has been already.
template <Element To>
__global__ void __launch_bounds__(kWarps * 32, 4)
    pack_columns(const __grid_constant__ Preparation job, unsigned strips_of_a) {
  __shared__ float tile[kColumns][kDepth + 1];
  __shared__ float scale_of[kColumns];
  __shared__ float largest_of[kColumns];
  Strip strip(job, strips_of_a);
  const Packing& packing = strip.packing;
  const int lane = strip.lane;
  const int warp = strip.warp;
  if (measures_lines(job.recipe) && job.k <= kShortColumn) strip.measure<To, kWarps>();
  if (warp == 0 && strip.has_column(lane)) {
    scale_of[lane] = scales_lines(job.recipe) ? inverse_of(packing.scales[strip.line_of(lane)]) : 1.0f;
    if (is_guarded(job.recipe)) largest_of[lane] = packing.ranges[strip.line_of(lane)].largest;
  }

  for (std::int64_t first = blockIdx.y * kDepth; first < job.k; first += gridDim.y * kDepth) {
    strip.load(first);
#pragma unroll
    for (int i = 0; i < kDepth / kWarps; ++i) tile[lane][i * kWarps + warp] = strip.held[i];
    __syncthreads();
    const std::int64_t k = first + lane * kWidth;
    for (int column = warp; column < kColumns && strip.has_column(column); column += kWarps) {
      guard::Counter<To> counter(largest_of[column], scale_of[column]);
      if (k < padded_length<To>(job)) {
        Values values;
#pragma unroll
        for (int i = 0; i < kWidth; ++i) values.values[i] = tile[column][lane * kWidth + i];
        PackedRow<To>(job, packing, strip.matrix, strip.first_column + column).store(k, values, scale_of[column]);
        if (is_guarded(job.recipe)) counter.count(values.values);
      }
      if (is_guarded(job.recipe)) counter.add_to(packing.ranges[strip.line_of(column)]);
    }
    __syncthreads();
  }
}

template <Element To>
void pack(const Preparation& job, Stream stream) {
  const bool measures = measures_lines(job.recipe);
  const auto shares_of = [&](int span) { return std::min(ceil_div<std::int64_t>(job.k, span), std::int64_t{65535}); };
  const auto rows_of = [&](const Packing& packing) {
    return packing.planes != nullptr && packing.source.k_major ? std::int64_t{packing.source.rows} * job.batch : 0;
  };
  if (const std::int64_t rows = rows_of(job.a) + rows_of(job.b); rows > 0) {
    const int threads = std::min(round_up(ceil_div(job.k, kWidth * kHeld), 32), measures ? 1024 : 128);
    const int in_block = threads == 32 ? kShortRowsInBlock : 1;
    const Grid grid{dim3(ceil_div(rows, in_block), measures ? 1 : shares_of(threads * kWidth * kHeld)),
                    dim3(threads, in_block), stream};
    grid.launch("preparing the operands", pack_rows<To>, job, rows_of(job.a), rows);
  }
  Preparation columns = job;
  if (job.a.source.k_major) columns.a = {};
  if (job.b.source.k_major) columns.b = {};
  const bool is_short = job.k <= kShortColumn;
  const bool in_squares = To == Element::e4m3 && !(measures && is_short);
  const auto strips_of = [&](const Packing& packing) {
    return packing.planes != nullptr ? ceil_div(packing.source.rows, kColumns) * job.batch : 0;
  };
  const int strips = strips_of(columns.a) + strips_of(columns.b);
  if (strips == 0) return;
  if (measures && !is_short) {
    const Grid grid{dim3(strips), kScalingWarps * 32, stream};
    grid.launch("measuring the operands' columns", measure_columns<To>, job, strips_of(columns.a));
  }
  if (in_squares) return quantise(columns, stream);
  const Grid grid{dim3(strips, measures && is_short ? 1 : shares_of(kDepth)), kWarps * 32, stream};
  grid.launch("transposing the operands", pack_columns<To>, job, strips_of(columns.a));
}

}  // namespace

void prepare(const Preparation& job, Stream stream) {
  if (job.recipe.scaling == Scaling::per_block) return quantise(job, stream);
  switch (job.recipe.element) {
    case Element::fp32:
    case Element::tf32_cut: return pack<Element::fp32>(job, stream);
    case Element::tf32_away: return pack<Element::tf32_away>(job, stream);
    case Element::tf32_even: return pack<Element::tf32_even>(job, stream);
    case Element::fp16: return pack<Element::fp16>(job, stream);
    case Element::bf16: return pack<Element::bf16>(job, stream);
    case Element::e4m3: return pack<Element::e4m3>(job, stream);
    case Element::e5m2: return pack<Element::e5m2>(job, stream);
    case Element::fp64:          // Its mainloop reads any operand.
    case Element::int8: return;  // Residues and codes have stages of their own.
  }
}

}  // namespace ulpbench::kernels
