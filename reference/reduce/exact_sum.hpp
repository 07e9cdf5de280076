// A running sum that never rounds: a fixed-point number wide enough for every double.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

namespace ulpbench {

/// Holds 2^42 floats or 2^63 integers.
class ExactSum {
 public:
  void add(double term) {
    if (term == 0) return;
    if (!std::isfinite(term)) {
      nonfinite_ += term;
      return;
    }
    const auto bits = std::bit_cast<std::int64_t>(term);
    const int field = static_cast<int>(bits >> 52) & 0x7ff;
    const std::int64_t significand = (bits & ((std::int64_t{1} << 52) - 1)) | std::int64_t{field != 0} << 52;
    const std::int64_t sign = bits >> 63;
    add_scaled((significand ^ sign) - sign, std::max(field, 1) - 1075);
  }
  void add(std::int64_t term) { add_scaled(term, 0); }
  void merge(const ExactSum& other);

  /// The leading `bits` (at most 64) of the sum, the last of them set if anything was cut off. Rounding this to two
  /// or more bits fewer gives what rounding the sum itself would. Infinities and NaN follow IEEE; zero is +0.
  long double rounded_to_odd(int bits) const;

 private:
  __extension__ using Bin = __int128;
  static constexpr int kBinBits = 32;
  static constexpr int kLowestExponent = -34 * kBinBits;
  static constexpr int kBins = 65;

  void add_scaled(std::int64_t significand, int exponent) {
    const int position = exponent - kLowestExponent;
    const int bin = position / kBinBits;
    bins_[bin] += Bin{significand} * (std::int64_t{1} << (position % kBinBits));
    first_ = std::min(first_, bin);
    last_ = std::max(last_, bin);
  }

  /// Bin i counts units of 2^(kLowestExponent + 32 i). Carries wait until the sum is read.
  std::array<Bin, kBins> bins_{};
  int first_ = kBins;
  int last_ = -1;
  double nonfinite_ = 0;
};

}  // namespace ulpbench
