// Bounds on Σ|a||b| that are cheaper than the sum itself. They spare the guard work, and never change its answer.
#pragma once

#include "kernels/gemm/epilogue.cuh"
#include "kernels/gemm/guard/rule.cuh"
#include "kernels/gemm/scheduler.hpp"

namespace ulpbench::kernels::guard {

__device__ inline LineRange range_of(const Packing& side, int matrix, int row) {
  return side.ranges[std::int64_t{matrix} * side.source.rows + row];
}

__device__ inline float inverse_scale_of(const Packing& side, int matrix, int row) {
  return side.scales == nullptr ? 1.0f : side.scales[std::int64_t{matrix} * side.source.rows + row];
}

/// The worst of one side of a tile, field by field. A whole warp finds it.
template <int Rows>
__device__ LineRange worst_range(const Packing& side, int matrix, int first_row) {
  std::uint32_t largest = 0;
  std::uint32_t small = 0;
  std::uint64_t spent = 0;
#pragma unroll
  for (int i = 0; i < Rows; i += 32) {
    const LineRange range = range_of(side, matrix, min(first_row + i + threadIdx.x % 32, side.source.rows - 1));
    largest = max(largest, __float_as_uint(range.largest));
    small |= range.small;
    spent = max(spent, range.spent_terms);
  }
  return {__uint_as_float(__reduce_max_sync(~0u, largest)), __reduce_or_sync(~0u, small),
          __reduce_max_sync(~0u, static_cast<std::uint32_t>(min(spent, std::uint64_t{UINT32_MAX})))};
}

/// Whether the lines' ranges alone clear a whole tile. They do for nearly all data, and then nothing else is read.
template <class Shape>
__device__ bool is_clear(const Preparation& job, const Work& tile) {
  const LineRange a = worst_range<Shape::kTileM>(job.a, tile.batch, tile.row);
  const LineRange b = worst_range<Shape::kTileN>(job.b, tile.batch, tile.column);
  const bool is_scaled = job.recipe.scaling != Scaling::none;
  if (is_scaled ? !isfinite(a.largest) || !isfinite(b.largest) : may_overflow(a.largest, b.largest, job.k))
    return false;
  return a.small + std::uint64_t{b.small} == 0 || a.spent_terms + b.spent_terms <= job.k;
}

/// A result is no larger than its Σ|a||b|. One that underflowed or overflowed says nothing.
template <class Result>
__device__ float magnitude_from_result(const Output& output, ResultIndex place) {
  const std::byte* row = output.data + place.matrix * output.matrix_bytes + place.row * output.pitch_bytes;
  const auto result = static_cast<float>(reinterpret_cast<const Result*>(row)[place.column]);
  const float smallest_normal = std::is_same_v<Result, __half> ? 0x1p-14f : 0x1p-126f;
  return isfinite(result) && fabsf(result) >= smallest_normal ? fabsf(result) : 0.0f;
}

/// Eight neighbours in the high plane of an fp16 operand, which Prepare padded with zeros.
using HighParts = Packet<__half2, 4>;

__device__ inline HighParts high_parts(const Packing& side, int matrix, int row, std::int64_t k) {
  const std::byte* line = side.planes + (std::int64_t{matrix} * 2 * side.source.rows + row) * side.pitch_bytes;
  const uint4 bits = __ldg(reinterpret_cast<const uint4*>(line + 2 * k));
  return reinterpret_cast<const HighParts&>(bits);
}

__device__ inline float sum_of_magnitudes(const HighParts& a, const HighParts& b) {
  float sum = 0.0f;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const float2 x = __half22float2(a.values[i]);
    const float2 y = __half22float2(b.values[i]);
    sum += fabsf(x.x * y.x) + fabsf(x.y * y.y);
  }
  return sum;
}

/// So many neighbouring lanes search one element together, so many terms at a time.
inline constexpr int kSearchers = 8;
inline constexpr int kSearchedTerms = 256;

/// A lane's share of the next terms of one element's scaled Σ|a||b|.
__device__ inline float share_of_terms(const Preparation& job, ResultIndex place, int first) {
  constexpr int kLoads = kSearchedTerms / kSearchers / 8;
  HighParts a[kLoads] = {};
  HighParts b[kLoads] = {};
#pragma unroll
  for (int i = 0; i < kLoads; ++i) {
    if (const int k = first + (i * kSearchers + threadIdx.x % kSearchers) * 8; k < job.k) {
      a[i] = high_parts(job.a, place.matrix, place.row, k);
      b[i] = high_parts(job.b, place.matrix, place.column, k);
    }
  }
  float sum = 0.0f;
#pragma unroll
  for (int i = 0; i < kLoads; ++i) sum += sum_of_magnitudes(a[i], b[i]);
  return sum;
}

/// No element of the tile has a larger scaled Σ|a||b| than this: each k takes the tile's largest values there.
/// The whole block must call it, with `total` zero.
template <class Shape>
__device__ float most_in_tile(const Preparation& job, const Work& tile, float& total) {
  const auto largest = [&](const Packing& side, int first_row, int rows, std::int64_t k) {
    // A high part that is subnormal may be less than its value, by under the smallest subnormal number.
    const __half2 least = __float2half2_rn(0x1p-24f);
    HighParts most{{least, least, least, least}};
#pragma unroll 16
    for (int row = 0; row < rows; ++row) {
      const HighParts parts = high_parts(side, tile.batch, min(first_row + row, side.source.rows - 1), k);
#pragma unroll
      for (int i = 0; i < 4; ++i) most.values[i] = __hmax2(most.values[i], __habs2(parts.values[i]));
    }
    return most;
  };
  double sum = 0;
  for (std::int64_t k = threadIdx.x * 8; k < job.k; k += Shape::kThreads * 8) {
    sum += sum_of_magnitudes(largest(job.a, tile.row, Shape::kTileM, k), largest(job.b, tile.column, Shape::kTileN, k));
  }
  atomicAdd(&total, static_cast<float>(sum));
  __syncthreads();
  return total;
}

}  // namespace ulpbench::kernels::guard
