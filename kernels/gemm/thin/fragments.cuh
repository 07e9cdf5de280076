// fp16x3 without Prepare: fp32 values are scaled and split in the registers that feed mma.sync.
//
// A lane holds four neighbours in k of each step of 16, since that is one 16-byte load. mma.sync expects two pairs
// that lie 8 apart. Hopper adds the 16 products of a step exactly, so their order changes no bit as long as both
// operands share it. Ampere adds them 8 at a time, and so cannot use these kernels.
#pragma once

#include "kernels/gemm/epilogue.cuh"
#include "kernels/gemm/ptx/mma.cuh"
#include "kernels/gemm/thin/product.hpp"

namespace ulpbench::kernels::thin {

constexpr int kStepK = 16;
constexpr int kTileK = kSteps * kStepK;
/// The long operand is mma.sync's left one, and passes in tiles of this many rows. The short one comes in bands of 8.
constexpr int kTileRows = 16;

/// Four neighbouring lanes share a row of a fragment.
__device__ inline int lane_row() { return threadIdx.x % 32 / 4; }
__device__ inline int lane_in_row() { return threadIdx.x % 4; }

/// A lane's share of `Steps` steps of one row.
template <int Steps>
struct RowShare {
  float4 steps[Steps];

  /// From an aligned K-major operand, with zeros from `k_end` on, and in place of a row that does not exist.
  __device__ void load(const Operand& operand, std::int64_t matrix, int row, int k_begin, int k_end) {
    const int k = k_begin + lane_in_row() * 4;
    const int left = row < operand.rows ? k_end - k : 0;
    const std::byte* start = operand.data + matrix * operand.matrix_bytes + row * operand.pitch_bytes + k * 4;
#pragma unroll
    for (int i = 0; i < Steps; ++i) {
      steps[i] = i * kStepK < left ? __ldg(reinterpret_cast<const float4*>(start) + i * 4) : float4{};
    }
  }

  /// The same from the start of K, in any layout and at any alignment.
  __device__ void load_whole(const Operand& operand, std::int64_t matrix, int row, int k_end) {
    if (operand.k_major && is_aligned(operand) && k_end % 4 == 0) return load(operand, matrix, row, 0, k_end);
    const std::int64_t row_bytes = operand.k_major ? operand.pitch_bytes : 4;
    const std::int64_t k_bytes = operand.k_major ? 4 : operand.pitch_bytes;
    const int left = row < operand.rows ? k_end - lane_in_row() * 4 : 0;
    const std::byte* from =
        operand.data + matrix * operand.matrix_bytes + row * row_bytes + lane_in_row() * 4 * k_bytes;
#pragma unroll
    for (int i = 0; i < Steps; ++i, from += (kStepK - 4) * k_bytes) {
      float four[4];
#pragma unroll
      for (int j = 0; j < 4; ++j, from += k_bytes) {
        four[j] = i * kStepK + j < left ? __ldg(reinterpret_cast<const float*>(from)) : 0.0f;
      }
      steps[i] = {four[0], four[1], four[2], four[3]};
    }
  }

  /// The largest magnitude that the row's four lanes hold. An infinity may spoil the scale: its low part is NaN,
  /// and then so is every result of its row, which the guard computes again.
  __device__ float largest() const {
    float most = 0.0f;
#pragma unroll
    for (const float4& x : steps) {
      most = fmaxf(most, fmaxf(fmaxf(fabsf(x.x), fabsf(x.y)), fmaxf(fabsf(x.z), fabsf(x.w))));
    }
    most = fmaxf(most, __shfl_xor_sync(~0u, most, 1));
    return fmaxf(most, __shfl_xor_sync(~0u, most, 2));
  }
};

/// The power of two that moves a row's largest magnitude into [2^14, 2^15), as in Prepare.
class Scale {
 public:
  /// For a row of zeros the inverse is zero, which tells the guard that nothing was lost.
  __device__ explicit Scale(float largest) {
    if (largest != 0.0f) shift_ = min(14 + 127 - (__float_as_int(largest) >> 23), 126);
  }

  __device__ float factor() const { return __int_as_float((127 + shift_) << 23); }
  __device__ float inverse() const { return __int_as_float((127 - shift_) << 23); }

 private:
  int shift_ = 127;
};

/// One step of an operand, as pairs of fp16.
template <int Registers>
struct alignas(16) Fragment {
  std::uint32_t planes[2][Registers];  // High, low.

  __device__ void set(int index, float first, float second, float factor) {
    const float2 scaled{__fmul_rn(first, factor), __fmul_rn(second, factor)};
    const __half2 high = __float22half2_rn(scaled);
    const __half2 low =
        __floats2half2_rn(__fsub_rn(scaled.x, __low2float(high)), __fsub_rn(scaled.y, __high2float(high)));
    planes[0][index] = reinterpret_cast<const std::uint32_t&>(high);
    planes[1][index] = reinterpret_cast<const std::uint32_t&>(low);
  }
};

using TileFragment = Fragment<4>;
using BandFragment = Fragment<2>;

__device__ inline BandFragment split(float4 values, Scale scale) {
  BandFragment fragment;
  fragment.set(0, values.x, values.y, scale.factor());
  fragment.set(1, values.z, values.w, scale.factor());
  return fragment;
}

/// A lane's lower row lies 8 below its upper one.
__device__ inline TileFragment split(float4 upper, Scale upper_scale, float4 lower, Scale lower_scale) {
  TileFragment fragment;
  fragment.set(0, upper.x, upper.y, upper_scale.factor());
  fragment.set(1, lower.x, lower.y, lower_scale.factor());
  fragment.set(2, upper.z, upper.w, upper_scale.factor());
  fragment.set(3, lower.z, lower.w, lower_scale.factor());
  return fragment;
}

/// Adds one k-tile's three products of a tile with each band to that band's partial sums.
template <int Bands, int Steps>
__device__ void multiply_k_tile(float (&partials)[Bands][4], const TileFragment* tile,
                                const BandFragment (&bands)[Bands][Steps], bool long_is_b) {
  const auto multiply = [&](int tile_plane, int band_plane) {
#pragma unroll
    for (int step = 0; step < Steps; ++step) {
#pragma unroll
      for (int j = 0; j < Bands; ++j) {
        ptx::mma<Element::fp16>(partials[j], tile[step].planes[tile_plane], bands[j][step].planes[band_plane]);
      }
    }
  };
  // A's low plane goes first, on whichever side A is.
  if (long_is_b) {
    multiply(0, 1);
    multiply(1, 0);
  } else {
    multiply(1, 0);
    multiply(0, 1);
  }
  multiply(0, 0);
}

/// Stores the product of a row of the long operand with a row of the short one, if both exist.
__device__ inline void store_one(const ThinProduct& job, int matrix, int long_row, int short_row, float result) {
  if (long_row >= job.long_operand.rows || short_row >= job.short_operand.rows) return;
  const ResultIndex place =
      job.long_is_b ? ResultIndex{matrix, short_row, long_row} : ResultIndex{matrix, long_row, short_row};
  store_result(job.output, place, result);
}

}  // namespace ulpbench::kernels::thin
