// Turns a stored operand into planes: its values scaled, converted and decomposed, once for the whole product.
#pragma once

#include <cstdint>

#include "bench/ops/gemm/gpu/replay/device_replay.hpp"
#include "reference/gemm/decomposition.hpp"
#include "reference/gemm/quantiser.hpp"

namespace ulpbench::bench {

/// The scales lie as `kernels::Gemm` has them: transposed from those of GemmOptions.
constexpr BlockGrid device_grid(const Scaling& scaling, Operand which, std::int64_t lines, std::int64_t k) {
  return {scaling, lines, k, which == Operand::b};
}

/// Each plane is batch×K×lines, so that a tile's loads are coalesced and need no transposition.
struct DevicePlanes {
  float* values;
  std::int64_t plane_size;
  int count;
  Conversion conversion;
  BlockGrid grid;
  const float* scales;  ///< what the planes are multiplied by, on the grid; null if by nothing
  // These are null unless we choose the scales.
  float* chosen;
  std::uint32_t* largest;  ///< each block's largest `finite_magnitude`, or kSpoiled
  std::uint32_t* largest_of_all;

  __device__ float* plane(int index) const { return values + index * plane_size; }
  __device__ float scale_of(std::int64_t line, std::int64_t k) const {
    return scales != nullptr ? scales[grid.index(line, k)] : 1;
  }
  __device__ bool has_codes() const { return conversion.is_decoded() || is_integer(conversion.format); }
};

/// The bits of an infinity. They mark a block of codes that holds a value that is not finite.
inline constexpr std::uint32_t kSpoiled = 0x7f800000;

/// The value that this thread takes. Threads are numbered as the values of a plane are.
struct ThreadValue {
  __device__ explicit ThreadValue(const StoredOperand& operand)
      : index(std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x) {
    if (index >= operand.batch * operand.lines * operand.k) return;
    exists = true;
    k = index / operand.lines % operand.k;
    line = index / operand.lines / operand.k * operand.lines + index % operand.lines;
    value = load_as_fp32(operand.data, operand.type, operand.k_last ? line * operand.k + k : index);
  }

  std::int64_t index;
  bool exists = false;
  std::int64_t line = 0;  ///< counted through the batch
  std::int64_t k = 0;
  float value = 0;
};

static __global__ void replay_find_largest(StoredOperand operand, DevicePlanes planes) {
  const ThreadValue own(operand);
  if (!own.exists) return;
  const auto raise = [](std::uint32_t& largest, std::uint32_t magnitude) {
    // A stale value is too small, and only costs an atomic that was not needed.
    if (magnitude > largest) atomicMax(&largest, magnitude);
  };
  const bool spoils = planes.has_codes() && !isfinite(own.value);
  raise(planes.largest[planes.grid.index(own.line, own.k)], spoils ? kSpoiled : finite_magnitude(own.value));
  raise(*planes.largest_of_all, finite_magnitude(own.value));
}

/// The value under the scale that we choose. Every thread of a block writes the same scale.
__device__ inline float scaled_down(const ThreadValue& own, const DevicePlanes& planes) {
  const Conversion& conversion = planes.conversion;
  const std::int64_t block = planes.grid.index(own.line, own.k);
  const bool is_spoiled = planes.largest[block] == kSpoiled;
  const float tensor_scale = tensor_scale_of(__uint_as_float(*planes.largest_of_all), conversion);
  const BlockQuantiser quantiser(conversion, {0, is_spoiled ? 0 : __uint_as_float(planes.largest[block])},
                                 tensor_scale);
  const float scale = is_spoiled ? __uint_as_float(kSpoiled) : quantiser.stored_scale();
  planes.chosen[block] = conversion.is_decoded() ? tensor_scale : scale;
  if (!planes.has_codes()) return quantiser.over_scale(own.value);
  const float code = is_spoiled ? 0 : quantiser.code_of(own.value);
  return conversion.is_decoded() ? __fmul_rn(code, scale) : code;
}

static __global__ void replay_convert(StoredOperand operand, DevicePlanes planes) {
  const ThreadValue own(operand);
  if (!own.exists) return;
  float rest = planes.largest != nullptr ? scaled_down(own, planes) : own.value;
  for (int plane = 0; plane < planes.count; ++plane) {
    const Format format = planes.conversion.multiplied();
    const float part = is_integer(format) ? rest : convert(rest, {format, planes.conversion.rounding});
    planes.plane(plane)[own.index] = part;
    rest -= part;
  }
}

}  // namespace ulpbench::bench
