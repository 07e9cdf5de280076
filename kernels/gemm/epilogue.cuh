// The epilogue: undoes the scaling, rounds to the result's type and stores. Type and scales are run-time values,
// so they do not multiply the kernels.
#pragma once

#include "kernels/gemm/convert.cuh"
#include "kernels/gemm/stages.hpp"

namespace ulpbench::kernels {

/// The smaller scale goes first, so that a result in range never overflows on its way there.
__device__ inline float unscale(float sum, float row_scale, float column_scale) {
  return __fmul_rn(__fmul_rn(sum, fminf(row_scale, column_scale)), fmaxf(row_scale, column_scale));
}

/// A position in a batch of results.
struct ResultIndex {
  int matrix;
  int row;
  int column;
};

/// Rounds and stores `Count` neighbours of one row, all inside the result.
template <int Count>
__device__ void store_rounded(const Output& output, ResultIndex place, const Packet<float, Count>& results) {
  std::byte* row = output.data + place.matrix * output.matrix_bytes + place.row * output.pitch_bytes;
  const std::int64_t column = place.column;
  switch (output.type) {
    case Type::fp16: return store_as<Element::fp16>(results, row + 2 * column);
    case Type::bf16: return store_as<Element::bf16>(results, row + 2 * column);
    default: return store_as<Element::fp32>(results, row + 4 * column);
  }
}

/// The same, after undoing the scales.
template <int Count>
__device__ void store_results(const Output& output, ResultIndex place, Packet<float, Count> sums) {
  const std::int64_t matrix = place.matrix;
  if (output.row_scales != nullptr) {
    const float row_scale = output.row_scales[matrix * output.rows + place.row];
    const float* column_scales = output.column_scales + matrix * output.columns + place.column;
#pragma unroll
    for (int i = 0; i < Count; ++i) sums.values[i] = unscale(sums.values[i], row_scale, column_scales[i]);
  }
  store_rounded(output, place, sums);
}

__device__ inline void store_result(const Output& output, ResultIndex place, float sum) {
  store_results<1>(output, place, {sum});
}

/// What may follow a mainloop that decodes a weight applies this first. The other kernels have no register for it.
template <class Sum>
__device__ Sum with_tensor_scale(const Output& output, Sum sum) {
  return output.tensor_scale != nullptr ? sum * *output.tensor_scale : sum;
}

/// An fp64 sum has no scales, and is rounded only once.
__device__ inline void store_result(const Output& output, ResultIndex place, double sum) {
  std::byte* row = output.data + place.matrix * output.matrix_bytes + place.row * output.pitch_bytes;
  switch (output.type) {
    case Type::fp64: reinterpret_cast<double*>(row)[place.column] = sum; break;
    case Type::fp16: reinterpret_cast<__half*>(row)[place.column] = __double2half(sum); break;
    case Type::bf16: reinterpret_cast<__nv_bfloat16*>(row)[place.column] = __double2bfloat16(sum); break;
    default: reinterpret_cast<float*>(row)[place.column] = static_cast<float>(sum);
  }
}

/// A warp stores a block of sums that it has just written to shared memory. Accumulators are scattered over the
/// lanes; this way neighbouring lanes write neighbouring addresses, at any alignment and up to any edge.
template <int Count, int Rows, int Columns, int Pitch>
__device__ void store_block_by(const Output& output, ResultIndex corner, const float* block) {
  __syncwarp();
#pragma unroll 2
  for (unsigned i = threadIdx.x % 32 * Count; i < Rows * Columns; i += 32 * Count) {
    const int row = i / Columns;
    const int column = i % Columns;
    const ResultIndex place{corner.matrix, corner.row + row, corner.column + column};
    if (place.row < output.rows && place.column < output.columns) {
      store_results(output, place, *reinterpret_cast<const Packet<float, Count>*>(block + row * Pitch + column));
    }
  }
  __syncwarp();
}

template <int Rows, int Columns, int Pitch>
__device__ void store_block(const Output& output, ResultIndex corner, const float* block) {
  if (is_aligned(output) && corner.column + Columns <= output.columns) {
    store_block_by<4, Rows, Columns, Pitch>(output, corner, block);
  } else {
    store_block_by<1, Rows, Columns, Pitch>(output, corner, block);
  }
}

/// Both tensor-core instructions leave 16x8 blocks in the same way: of each four sums, a lane has two neighbours
/// in row lane / 4 and two in the row 8 below.
template <int Columns, int Pitch>
__device__ void spread_fragments(const float* sums, float* block) {
  const int lane = threadIdx.x % 32;
#pragma unroll
  for (int i = 0; i < Columns / 2; i += 2) {
    float* pair = block + (lane / 4 + i % 4 * 4) * Pitch + i / 4 * 8 + lane % 4 * 2;
    *reinterpret_cast<float2*>(pair) = {sums[i], sums[i + 1]};
  }
}

/// The accumulator registers of a policy: floats, integers, or pairs of fp16.
template <class Policy, int Sums>
using Accumulators =
    std::conditional_t<Policy::kFp16Accumulator, std::uint32_t[Sums / 2],
                       std::conditional_t<Policy::kElement == Element::int8, std::int32_t, float>[Sums]>;

__device__ inline float sum_at(const float* accumulators, int index) { return accumulators[index]; }

/// Turns finished int32 sums into the bits that the epilogue takes for floats. Without scales the result is int32, and
/// the sums pass through it unchanged.
template <int Count>
__device__ void finish_integer_sums(std::int32_t (&sums)[Count], const Output& output) {
  if (output.row_scales == nullptr) return;
#pragma unroll
  for (std::int32_t& sum : sums) sum = __float_as_int(__int2float_rn(sum));
}

/// Its bits alone.
__device__ inline float sum_at(const std::int32_t* sums, int index) { return __int_as_float(sums[index]); }

__device__ inline float sum_at(const std::uint32_t* pairs, int index) {
  return __half2float(__ushort_as_half(pairs[index / 2] >> (index % 2 * 16)));
}

}  // namespace ulpbench::kernels
