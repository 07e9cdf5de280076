// Turns a stored operand into planes: its values scaled, converted and decomposed, once for the whole product.
#pragma once

#include <cstdint>

#include "reference/gemm/decomposition.hpp"
#include "reference/gemm/scaling.hpp"

namespace ulpbench::bench {

/// A line is a row of A or a column of B.
struct StoredOperand {
  const void* data;
  DType type;
  std::int64_t batch;
  std::int64_t lines;  ///< in each matrix
  std::int64_t k;
  bool k_last;
};

/// Where the factors of an operand's lines or blocks lie: as `kernels::Gemm` has them.
struct ScaleGrid {
  std::int64_t lines = 1;  ///< in each matrix
  std::int64_t per_matrix = 0;
  int lines_per_factor = 1;
  std::int64_t line_stride = 0;
  std::int64_t block_stride = 0;

  /// The line is counted through the batch.
  __device__ std::int64_t index(std::int64_t line, std::int64_t k) const {
    return line / lines * per_matrix + line % lines / lines_per_factor * line_stride + k / kScaleBlock * block_stride;
  }
};

constexpr ScaleGrid scale_grid(Scaling scaling, Operand which, std::int64_t lines, std::int64_t k) {
  if (scaling == Scaling::none) return {};
  if (scaling == Scaling::per_line) return {lines, lines, 1, 1, 0};
  if (which == Operand::a) return {lines, lines * scale_blocks(k), 1, 1, lines};
  return {lines, scale_blocks(lines) * scale_blocks(k), kScaleBlock, scale_blocks(k), 1};
}

/// Each plane is batch×K×lines, so that a tile's loads are coalesced and need no transposition.
struct DevicePlanes {
  float* values;
  std::int64_t plane_size;
  int count;
  Conversion conversion;
  Scaling scaling;
  ScaleGrid grid;
  const float* given;      ///< the caller's factors, or null
  std::uint32_t* largest;  ///< each line's or block's largest `finite_magnitude`; null unless we choose the factors

  __device__ float* plane(int index) const { return values + index * plane_size; }
  __device__ int shift_of(std::int64_t line) const { return scale_shift(largest[line], conversion.format); }
  /// The caller's factor, or ours for a block.
  __device__ float scale_of(std::int64_t line, std::int64_t k) const {
    return given != nullptr ? given[grid.index(line, k)] : block_scale(largest[grid.index(line, k)]);
  }
};

/// A thread takes this many values of one line: whole sectors of memory in either layout, and within one block.
inline constexpr int kStretch = 32;

constexpr std::int64_t stretch_count(const StoredOperand& operand) {
  return operand.batch * operand.lines * ((operand.k + kStretch - 1) / kStretch);
}

/// Neighbouring threads take neighbouring lines.
class Stretch {
 public:
  __device__ explicit Stretch(const StoredOperand& operand) : operand_(operand) {
    const std::int64_t thread = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
    line_ = thread % (operand.batch * operand.lines);
    first_ = thread / (operand.batch * operand.lines) * kStretch;
  }

  /// Counted through the batch.
  __device__ std::int64_t line() const { return line_; }
  __device__ std::int64_t first() const { return first_; }
  __device__ bool is_empty() const { return first_ >= operand_.k; }

  /// Calls `visit(value, index in a plane)`.
  template <class Visit>
  __device__ void for_each(const Visit& visit) const {
    const std::int64_t start = line_ / operand_.lines * operand_.lines * operand_.k + line_ % operand_.lines;
    for (std::int64_t k = first_; k < first_ + kStretch && k < operand_.k; ++k) {
      const std::int64_t in_plane = start + k * operand_.lines;
      visit(load_as_fp32(operand_.data, operand_.type, operand_.k_last ? line_ * operand_.k + k : in_plane), in_plane);
    }
  }

 private:
  StoredOperand operand_;
  std::int64_t line_;
  std::int64_t first_;
};

static __global__ void replay_find_largest(StoredOperand operand, DevicePlanes planes) {
  const Stretch stretch(operand);
  if (stretch.is_empty()) return;
  std::uint32_t largest = 0;
  stretch.for_each([&](float value, std::int64_t) { largest = std::max(largest, finite_magnitude(value)); });
  atomicMax(&planes.largest[planes.grid.index(stretch.line(), stretch.first())], largest);
}

static __global__ void replay_convert(StoredOperand operand, DevicePlanes planes) {
  const Stretch stretch(operand);
  if (stretch.is_empty()) return;
  const Scaling scaling = planes.given != nullptr ? Scaling::none : planes.scaling;
  const int shift = scaling == Scaling::per_line ? planes.shift_of(stretch.line()) : 0;
  const float scale = scaling == Scaling::per_block ? planes.scale_of(stretch.line(), stretch.first()) : 1;
  stretch.for_each([&](float stored, std::int64_t index) {
    float rest = stored;
    if (scaling == Scaling::per_line) rest = shifted(stored, shift);
    if (scaling == Scaling::per_block) rest = over_scale(stored, scale);
    for (int plane = 0; plane < planes.count; ++plane) {
      const float part = convert(rest, planes.conversion);
      planes.plane(plane)[index] = part;
      rest -= part;
    }
  });
}

}  // namespace ulpbench::bench
