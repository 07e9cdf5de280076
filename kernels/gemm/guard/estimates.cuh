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

/// The worst of one side of a tile. A whole warp finds it.
struct WorstLine {
  template <int Rows>
  __device__ static WorstLine among(const Packing& side, Element element, int matrix, int first_row) {
    // Two terms that are not minor add at least kMinorShare² of the largest values' product to Σ|a||b|.
    constexpr double kTermsForLoss = kMargin / kToleratedLoss / kMinorShare / kMinorShare;
    std::uint32_t largest = 0;
    std::uint32_t spent = 0;
    bool loses = false;
#pragma unroll
    for (int i = 0; i < Rows; i += 32) {
      const int row = min(first_row + i + static_cast<int>(threadIdx.x % 32), side.source.rows - 1);
      const LineRange range = range_of(side, matrix, row);
      const float inverse_scale = inverse_scale_of(side, matrix, row);
      const float scaled = range.largest / inverse_scale;
      largest = max(largest, __float_as_uint(fabsf(scaled)));
      if (range.largest == 0.0f) continue;
      const double for_loss = range.small == 0 ? 0 : range.small * loss_of_small(element) * kTermsForLoss / scaled;
      spent = max(spent, __double2uint_ru(range.minor + for_loss));
      loses |= range.small != 0;
    }
    return {__uint_as_float(__reduce_max_sync(~0u, largest)), __reduce_max_sync(~0u, spent),
            __any_sync(~0u, loses) != 0};
  }

  float largest;              ///< after scaling
  std::uint32_t spent_terms;  ///< the minor values, and as many others as outweigh the line's loss
  bool loses;
};

/// Whether the lines' ranges alone clear a whole tile. They do for nearly all data, and then nothing else is read.
template <class Shape>
__device__ bool is_clear(const Preparation& job, const Work& tile) {
  const auto a = WorstLine::among<Shape::kTileM>(job.a, job.recipe.element, tile.batch, tile.row);
  const auto b = WorstLine::among<Shape::kTileN>(job.b, job.recipe.element, tile.batch, tile.column);
  if (may_overflow(a.largest, b.largest, job.k)) return false;
  return !(a.loses || b.loses) || std::int64_t{a.spent_terms} + b.spent_terms <= job.k;
}

/// A result is no larger than its Σ|a||b|. One that underflowed or overflowed says nothing.
__device__ inline float magnitude_from_result(const Output& output, Place place) {
  const std::byte* row = output.data + place.matrix * output.matrix_bytes + place.row * output.pitch_bytes;
  const float result = output.type == Type::fp32 ? reinterpret_cast<const float*>(row)[place.column]
                       : output.type == Type::fp16
                           ? __half2float(reinterpret_cast<const __half*>(row)[place.column])
                           : static_cast<float>(reinterpret_cast<const __nv_bfloat16*>(row)[place.column]);
  const float smallest_normal = output.type == Type::fp16 ? 0x1p-14f : 0x1p-126f;
  return isfinite(result) && fabsf(result) >= smallest_normal ? fabsf(result) : 0.0f;
}

/// The magnitudes of eight neighbours in the high plane of an fp16 operand, which Prepare padded with zeros.
using HighParts = Packet<__half2, 4>;

__device__ inline HighParts high_parts(const Packing& side, int matrix, int row, std::int64_t k) {
  const std::byte* line = side.planes + (std::int64_t{matrix} * 2 * side.source.rows + row) * side.pitch_bytes;
  HighParts parts = reinterpret_cast<const HighParts*>(line)[k / 8];
#pragma unroll
  for (__half2& pair : parts.values) pair = __habs2(pair);
  return parts;
}

__device__ inline float dot(const HighParts& a, const HighParts& b) {
  float sum = 0.0f;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    sum += __low2float(a.values[i]) * __low2float(b.values[i]) + __high2float(a.values[i]) * __high2float(b.values[i]);
  }
  return sum;
}

/// Whether one element's scaled Σ|a||b| reaches `enough`, which its first terms usually show. A whole warp searches,
/// and gives up when it has used up its `steps`.
__device__ inline bool terms_reach(const Preparation& job, Place place, float enough, int& steps) {
  float sum = 0.0f;
  for (int first = 0; first < job.k && steps > 0; first += 256, --steps) {
    if (const int k = first + threadIdx.x % 32 * 8; k < job.k) {
      sum += dot(high_parts(job.a, place.matrix, place.row, k), high_parts(job.b, place.matrix, place.column, k));
    }
    if (__any_sync(~0u, sum >= enough)) return true;
  }
  return false;
}

/// No element of the tile has a larger scaled Σ|a||b| than this: each k takes the tile's largest values there.
/// The whole block must call it, with `total` zero.
template <class Shape>
__device__ float most_in_tile(const Preparation& job, const Work& tile, float& total) {
  const auto largest = [&](const Packing& side, int first_row, int rows, std::int64_t k) {
    // A high part that is subnormal may be less than its value, by under the smallest subnormal number.
    const __half2 least = __float2half2_rn(0x1p-24f);
    HighParts most{{least, least, least, least}};
    const int end = min(first_row + rows, side.source.rows);
#pragma unroll 16
    for (int row = first_row; row < end; ++row) {
      const HighParts parts = high_parts(side, tile.batch, row, k);
#pragma unroll
      for (int i = 0; i < 4; ++i) most.values[i] = __hmax2(most.values[i], parts.values[i]);
    }
    return most;
  };
  double sum = 0;
  for (std::int64_t k = threadIdx.x * 8; k < job.k; k += Shape::kThreads * 8) {
    sum += dot(largest(job.a, tile.row, Shape::kTileM, k), largest(job.b, tile.column, Shape::kTileN, k));
  }
  atomicAdd(&total, static_cast<float>(sum));
  __syncthreads();
  return total;
}

}  // namespace ulpbench::kernels::guard
