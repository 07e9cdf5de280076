// The scale of each block of an operand: where it is stored, and how it leaves the result again. quantiser.hpp chooses
// it. The CPU and GPU replays share this.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "reference/numbers/format.hpp"

namespace ulpbench {

/// An operand cut into blocks, whose scales form a row-major matrix for each matrix of the batch. That matrix has K
/// along its columns if `k_last`, and otherwise down its rows.
struct BlockGrid {
  constexpr BlockGrid(const Scaling& scaling, std::int64_t lines_in_matrix, std::int64_t terms, bool k_last)
      : lines(lines_in_matrix),
        k(terms),
        block_lines(scaling.lines == kWhole ? std::max<std::int64_t>(lines, 1) : scaling.lines),
        block_terms(scaling.terms == kWhole ? std::max<std::int64_t>(k, 1) : scaling.terms),
        line_blocks(scaling.lines == kWhole ? 1 : (lines + block_lines - 1) / block_lines),
        k_blocks(scaling.terms == kWhole ? 1 : (k + block_terms - 1) / block_terms),
        line_stride(k_last ? k_blocks : 1),
        k_stride(k_last ? 1 : line_blocks) {}

  ULPBENCH_HOST_DEVICE constexpr std::int64_t per_matrix() const { return line_blocks * k_blocks; }
  /// Where the scale of a value is. The line is counted through the batch.
  ULPBENCH_HOST_DEVICE constexpr std::int64_t index(std::int64_t line, std::int64_t term) const {
    return line / lines * per_matrix() + line % lines / block_lines * line_stride + term / block_terms * k_stride;
  }

  std::int64_t lines;
  std::int64_t k;
  std::int64_t block_lines;
  std::int64_t block_terms;
  std::int64_t line_blocks;
  std::int64_t k_blocks;
  std::int64_t line_stride;
  std::int64_t k_stride;
};

/// The bits of |value|, which order as the magnitudes do. Infinities and NaN give zero.
ULPBENCH_HOST_DEVICE constexpr std::uint32_t finite_magnitude(float value) {
  const std::uint32_t magnitude = std::bit_cast<std::uint32_t>(value) & 0x7fffffffU;
  return magnitude < 0x7f800000U ? magnitude : 0;
}

/// x·y, rounded to fp32. The product is exact in fp64, and going through fp64 leaves nothing that a compiler could
/// fuse.
ULPBENCH_HOST_DEVICE constexpr float rounded_product(float x, float y) {
  return static_cast<float>(static_cast<double>(x) * y);
}

/// A finished sum times both scales. The smaller comes first, so that no finite result overflows on the way.
ULPBENCH_HOST_DEVICE constexpr float times_scales(float total, float scale_a, float scale_b) {
  return rounded_product(rounded_product(total, std::min(scale_a, scale_b)), std::max(scale_a, scale_b));
}

/// How a chain joins the total where the scales change along K.
ULPBENCH_HOST_DEVICE inline float add_scaled_chain(float total, float chain, float scale_a, float scale_b) {
  return std::fma(rounded_product(scale_a, scale_b), chain, total);
}

}  // namespace ulpbench
