// Turns a stored operand into planes: its values scaled, converted and decomposed, once for the whole product.
#pragma once

#include <cstdint>

#include "bench/ops/gemm/gpu/replay/device_replay.hpp"
#include "reference/gemm/decomposition.hpp"
#include "reference/gemm/scaling.hpp"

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
  const float* given;      ///< the caller's scales, or null
  std::uint32_t* largest;  ///< each block's largest `finite_magnitude`; null unless we choose the scales

  __device__ float* plane(int index) const { return values + index * plane_size; }
  __device__ float scale_of(std::int64_t line, std::int64_t k) const {
    if (given != nullptr) return given[grid.index(line, k)];
    return largest != nullptr ? block_scale(largest[grid.index(line, k)], conversion) : 1;
  }
};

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
  std::uint32_t& largest = planes.largest[planes.grid.index(own.line, own.k)];
  // A stale value is too small, and only costs an atomic that was not needed.
  if (finite_magnitude(own.value) > largest) atomicMax(&largest, finite_magnitude(own.value));
}

static __global__ void replay_convert(StoredOperand operand, DevicePlanes planes) {
  const ThreadValue own(operand);
  if (!own.exists) return;
  const auto top = static_cast<float>(largest_finite(planes.conversion.format));
  float rest = planes.largest != nullptr ? over_scale(own.value, planes.scale_of(own.line, own.k), top) : own.value;
  for (int plane = 0; plane < planes.count; ++plane) {
    const float part = convert(rest, planes.conversion);
    planes.plane(plane)[own.index] = part;
    rest -= part;
  }
}

}  // namespace ulpbench::bench
