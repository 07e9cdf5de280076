// The power of two that scales each line of an operand, and how it leaves the result again.
// A line is a row of A or a column of B. The CPU and GPU replays share this.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "reference/numbers/format.hpp"

namespace ulpbench {

/// The bits of |value|, which order as the magnitudes do. Infinities and NaN give zero.
ULPBENCH_HOST_DEVICE constexpr std::uint32_t finite_magnitude(float value) {
  const std::uint32_t magnitude = std::bit_cast<std::uint32_t>(value) & 0x7fffffffU;
  return magnitude < 0x7f800000U ? magnitude : 0;
}

/// The exponent of a line's scale, from its largest `finite_magnitude`. That value lands one binade under the
/// format's top one, so that rounding cannot overflow.
ULPBENCH_HOST_DEVICE constexpr int scale_shift(std::uint32_t largest, Format format) {
  if (largest == 0) return 0;
  return std::min(traits_of(format).max_exponent - 1 - exponent_of(std::bit_cast<float>(largest)), 126);
}

/// value · 2^shift, rounded to fp32. Going through fp64 leaves nothing that a compiler could fuse.
ULPBENCH_HOST_DEVICE constexpr float shifted(float value, int shift) {
  return static_cast<float>(value * power_of_two(shift));
}

/// The smaller factor comes first, so that no finite result overflows on the way.
ULPBENCH_HOST_DEVICE constexpr float unscaled(float total, int shift_a, int shift_b) {
  return shifted(shifted(total, -std::max(shift_a, shift_b)), -std::min(shift_a, shift_b));
}

}  // namespace ulpbench
