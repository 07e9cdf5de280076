// From an integer dot product to the bits of the result, with one rounding.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "kernels/gemm/residues/line.hpp"

namespace ulpbench::kernels::residues {

/// The widths of the fields of the result's floating-point format.
struct Encoding {
  int exponent_bits = 0;
  int fraction_bits = 0;

  constexpr std::uint64_t sign() const { return std::uint64_t{1} << (exponent_bits + fraction_bits); }
  constexpr std::uint64_t infinity() const { return sign() - (std::uint64_t{1} << fraction_bits); }
  constexpr std::uint64_t nan() const { return sign() - 1; }
};

constexpr Encoding encoding_of(Type type) {
  switch (type) {
    case Type::fp64: return {11, 52};
    case Type::fp16: return {5, 10};
    case Type::bf16: return {8, 7};
    default: return {8, 23};
  }
}

/// For exponents from -126 to 127.
constexpr float power_of_two(int exponent) { return std::bit_cast<float>((exponent + 127) << 23); }

struct Settled {
  std::uint64_t bits = 0;
  bool is_settled = true;
};

/// Rounds integer·2^exponent to nearest even; zero gives +0. The result is settled if all numbers within `radius` of
/// the integer round to the same bits.
ULPBENCH_HOST_DEVICE inline Settled round_integer(Int128 integer, int exponent, float radius, Encoding encoding) {
  if (integer == 0) return {0, radius == 0};
  const auto magnitude = static_cast<Uint128>(integer < 0 ? -integer : integer);
  const int width = bit_width(magnitude);
  const Uint128 at_top = magnitude << (128 - width);
  const std::uint64_t leading_62 = static_cast<std::uint64_t>(at_top >> 66) | (at_top << 62 != 0 ? 1 : 0);

  const int top_field = (1 << encoding.exponent_bits) - 1;
  const int above_subnormal = exponent + width - 2 + top_field / 2;
  const int cut = std::min(61 - encoding.fraction_bits - std::min(above_subnormal, 0), 63);
  // The hidden bit, and any carry of the rounding, add themselves to the exponent's field.
  const auto field = static_cast<std::uint64_t>(std::min(std::max(above_subnormal, 0), top_field));
  const std::uint64_t rounded = (field << encoding.fraction_bits) + cut_to_nearest(leading_62, cut);
  const std::uint64_t bits = std::min(rounded, encoding.infinity()) | (integer < 0 ? encoding.sign() : 0);
  if (radius == 0) return {bits};

  // The rounding changes at a tie. Just above a power of two the next tie below is only a quarter of an ulp away.
  const std::uint64_t half = std::uint64_t{1} << (cut - 1);
  const std::uint64_t rest = leading_62 & (2 * half - 1);
  const std::uint64_t room = std::min(rest > half ? rest - half : half - rest, half / 2);
  // The margins cover the roundings of these floats, and the bits that were dropped after the first 62.
  return {bits, radius * power_of_two(62 - width) * 1.001F + 2 < static_cast<float>(room)};
}

/// What the rounding of an element needs from each of its two lines.
struct Scaled {
  constexpr explicit Scaled(const Line& line)
      : content(line.content),
        shift(line.shift),
        lost(static_cast<float>(line.lost) * power_of_two(-kLossBits)),
        largest(power_of_two(line.top + 1 + line.shift)) {}

  Content content;
  int shift;
  float lost;
  float largest;  ///< an upper bound on the line's scaled values, before and after rounding
};

/// Rounds `dot`, the dot product of the two lines' integers, and says whether the true one has the same bits. Rounding
/// a line to integers changed it by at most that line's losses times the other line's largest value.
ULPBENCH_HOST_DEVICE inline Settled settle(Int128 dot, const Scaled& row, const Scaled& column, Encoding encoding) {
  if (row.content != Content::numbers || column.content != Content::numbers) {
    const Content worst = std::max(row.content, column.content);
    return {worst == Content::nan ? encoding.nan() : 0, worst != Content::infinity};
  }
  return round_integer(dot, -row.shift - column.shift, row.lost * column.largest + column.lost * row.largest, encoding);
}

/// An exact dot product of floats in a long accumulator, for the elements that `settle` leaves unsettled. Of doubles it
/// tracks only infinities and NaN, since with fp64-int8 no other element is unsettled.
struct LongDot {
  static constexpr int kBinBits = 32;
  static constexpr int kBins = 16;
  static constexpr int kLowestExponent = 2 * Fields<float>::kLowestExponent;
  static constexpr unsigned kPlusInfinity = 1;
  static constexpr unsigned kMinusInfinity = 2;

  /// Bin i counts units of 2^(kLowestExponent + 32 i). Carries wait until the end.
  Int128 bins[kBins] = {};
  unsigned infinities = 0;  ///< NaN counts as both.

  template <class Real>
  constexpr void add(Real a, Real b) {
    using Field = Fields<Real>;
    const Value x = Field::value(a);
    const Value y = Field::value(b);
    const auto largest = std::max(Field::magnitude(a), Field::magnitude(b));
    if (largest > Field::kInfinity || (largest == Field::kInfinity && (x.significand == 0 || y.significand == 0))) {
      infinities |= kPlusInfinity | kMinusInfinity;
    } else if (largest == Field::kInfinity) {
      infinities |= x.negative == y.negative ? kPlusInfinity : kMinusInfinity;
    } else if constexpr (sizeof(Real) == sizeof(float)) {
      const int position = x.exponent + y.exponent - kLowestExponent;
      const Int128 term = static_cast<Int128>(x.significand * y.significand) << position % kBinBits;
      bins[position / kBinBits] += x.negative == y.negative ? term : -term;
    }
  }

  /// The result's bits. This overwrites the bins.
  ULPBENCH_HOST_DEVICE std::uint64_t finish(Encoding encoding) {
    if (infinities == (kPlusInfinity | kMinusInfinity)) return encoding.nan();
    if (infinities != 0) return encoding.infinity() | (infinities == kMinusInfinity ? encoding.sign() : 0);
    // Now every bin is an unsigned digit, but for the top one, which has the sign.
    for (int bin = 0; bin + 1 < kBins; ++bin) {
      bins[bin + 1] += bins[bin] >> kBinBits;
      bins[bin] = static_cast<std::uint32_t>(bins[bin]);
    }
    // Takes digits until there are 64 bits. If any lower digit is not zero, the last bit is set.
    constexpr Int128 kEnough = Int128{1} << 64;
    int bin = kBins - 1;
    Int128 leading = bins[bin];
    while (bin > 0 && -kEnough < leading && leading < kEnough) leading = (leading << kBinBits) + bins[--bin];
    for (int lower = 0; lower < bin; ++lower) leading |= bins[lower] != 0 ? 1 : 0;
    return round_integer(leading, kLowestExponent + kBinBits * bin, 0, encoding).bits;
  }
};

}  // namespace ulpbench::kernels::residues
