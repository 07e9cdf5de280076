// Which formats can hold some values without rounding.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>

#include "ulpbench/arithmetic.hpp"
#include "ulpbench/tensor.hpp"

namespace ulpbench::explain {

inline constexpr std::uint64_t kFractionMask = (std::uint64_t{1} << 52) - 1;

/// The significant bits from the highest one to the lowest. Zeros, infinities and NaN need none.
inline int bits_needed(double value) {
  if (value == 0 || !std::isfinite(value)) return 0;
  return 53 - std::countr_zero(std::bit_cast<std::uint64_t>(value) | (kFractionMask + 1));
}

/// A summary of the finite values that were given to `add`.
struct ValueRange {
  double largest = 0;
  /// The largest power of two that divides them all.
  double grid = std::numeric_limits<double>::infinity();
  /// Their fraction bits, joined by OR.
  std::uint64_t fractions = 0;

  void add(std::span<const double> values);
  /// The most significant bits that any of them needs.
  int bits() const { return 53 - std::countr_zero(fractions | (kFractionMask + 1)); }
  bool fits(Format format) const;
};

ValueRange range_of(std::span<const double> values);
ValueRange range_of(const Tensor& tensor);

}  // namespace ulpbench::explain
