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

/// The values of one line that a thread takes. Neighbouring threads take neighbouring lines.
class Segment {
 public:
  __device__ Segment(const StoredOperand& operand, int length) : operand_(operand), length_(length) {
    const std::int64_t thread = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
    line_ = thread % (operand.batch * operand.lines);
    first_ = thread / (operand.batch * operand.lines) * length;
  }

  /// Counted through the batch.
  __device__ std::int64_t line() const { return line_; }
  __device__ std::int64_t first() const { return first_; }
  __device__ bool is_empty() const { return first_ >= operand_.k; }

  /// Calls `visit(value, index in a plane)`.
  template <class Visit>
  __device__ void for_each(const Visit& visit) const {
    const std::int64_t start = line_ / operand_.lines * operand_.lines * operand_.k + line_ % operand_.lines;
    for (std::int64_t k = first_; k < first_ + length_ && k < operand_.k; ++k) {
      const std::int64_t in_plane = start + k * operand_.lines;
      visit(load_as_fp32(operand_.data, operand_.type, operand_.k_last ? line_ * operand_.k + k : in_plane), in_plane);
    }
  }

 private:
  StoredOperand operand_;
  int length_;
  std::int64_t line_;
  std::int64_t first_;
};

static __global__ void replay_find_largest(StoredOperand operand, DevicePlanes planes, int segment_length) {
  const Segment segment(operand, segment_length);
  if (segment.is_empty()) return;
  std::uint32_t largest = 0;
  segment.for_each([&](float value, std::int64_t) { largest = std::max(largest, finite_magnitude(value)); });
  atomicMax(&planes.largest[planes.grid.index(segment.line(), segment.first())], largest);
}

static __global__ void replay_convert(StoredOperand operand, DevicePlanes planes, int segment_length) {
  const Segment segment(operand, segment_length);
  if (segment.is_empty()) return;
  const float scale = planes.scale_of(segment.line(), segment.first());
  const auto top = static_cast<float>(largest_finite(planes.conversion.format));
  segment.for_each([&](float stored, std::int64_t index) {
    float rest = planes.largest != nullptr ? over_scale(stored, scale, top) : stored;
    for (int plane = 0; plane < planes.count; ++plane) {
      const float part = convert(rest, planes.conversion);
      planes.plane(plane)[index] = part;
      rest -= part;
    }
  });
}

}  // namespace ulpbench::bench
