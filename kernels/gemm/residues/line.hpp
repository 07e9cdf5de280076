// How a line, which is a row of A or a column of B, becomes integers. It is scaled by the largest power of two that
// keeps its squared 2-norm within the basis's limit, and rounded. By the Cauchy-Schwarz inequality, every dot product
// of two such lines is then within the limit too.
//
// All of this is integer arithmetic: the scale does not depend on the order of a sum, and a card with slow fp64 loses
// no time.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "kernels/gemm/residues/moduli.hpp"

namespace ulpbench::kernels::residues {

/// A finite number: ±significand·2^exponent.
struct Value {
  std::uint64_t significand = 0;
  int exponent = 0;
  bool negative = false;
};

/// The fields of a float or a double.
template <class Real>
struct Fields {
  using Bits = std::conditional_t<sizeof(Real) == 8, std::uint64_t, std::uint32_t>;
  static constexpr int kFractionBits = std::numeric_limits<Real>::digits - 1;
  static constexpr int kLowestExponent = std::numeric_limits<Real>::min_exponent - 1 - kFractionBits;
  static constexpr Bits kMagnitude = ~Bits{0} >> 1;
  static constexpr Bits kInfinity = kMagnitude >> kFractionBits << kFractionBits;

  /// The bits without the sign. As integers they sort as the magnitudes do, with NaN above infinity.
  static constexpr Bits magnitude(Real number) { return std::bit_cast<Bits>(number) & kMagnitude; }

  static constexpr Value value(Real number) {
    const int above_subnormal = std::max(static_cast<int>(magnitude(number) >> kFractionBits) - 1, 0);
    return {magnitude(number) - (static_cast<Bits>(above_subnormal) << kFractionBits),
            kLowestExponent + above_subnormal, std::bit_cast<Bits>(number) > kMagnitude};
  }
};

/// In rising order: a line's content is the highest that any of its values has.
enum class Content { zeros, numbers, infinity, nan };

/// To bound a line's norm, each value is rounded up to this many bits below the line's highest bit.
inline constexpr int kNormBits = 11;
/// What rounding to integers loses is counted in fixed point, with so many bits after the point.
inline constexpr int kLossBits = 16;
/// Stands for the number of moduli of a line that loses bits even with all of them.
inline constexpr int kTooMany = kMostModuli + 1;

struct Line {
  Content content = Content::zeros;
  int top = 0;                ///< the exponent of the highest bit of any value
  std::uint64_t squares = 0;  ///< at least the squared norm, in units of 4^(top - kNormBits)
  int moduli_to_hold = 0;     ///< the fewest moduli with which rounding the line loses nothing
  /// K is cut into 64 stretches. Bit i is set if the line has a value other than zero in stretch i.
  std::uint64_t occupied = 0;
  // `encode` fills in these two, once the moduli are chosen.
  int shift = 0;                ///< the exponent of the scale
  unsigned long long lost = 0;  ///< at least the sum of what rounding took from the scaled values or added to them
};

template <class Real>
ULPBENCH_HOST_DEVICE Line line_with_largest(typename Fields<Real>::Bits magnitude) {
  if (magnitude == 0) return {};
  if (magnitude == Fields<Real>::kInfinity) return {Content::infinity};
  if (magnitude > Fields<Real>::kInfinity) return {Content::nan};
  const Value largest = Fields<Real>::value(std::bit_cast<Real>(magnitude));
  return {Content::numbers, largest.exponent + bit_width(largest.significand) - 1};
}

/// A value's stretch is its k, shifted right by this.
ULPBENCH_HOST_DEVICE inline int stretch_shift(int k) { return bit_width(static_cast<std::uint64_t>(k) >> 6); }

/// Whether no stretch of K has nonzero values in both lines. Their dot product is then zero.
constexpr bool never_meet(const Line& row, const Line& column) {
  return row.content == Content::numbers && column.content == Content::numbers && (row.occupied & column.occupied) == 0;
}

/// This value's share of `Line::squares`.
constexpr std::uint32_t square_above(Value value, int top) {
  if (value.significand == 0) return 0;
  const int below_top = top - value.exponent;
  const std::uint32_t above = below_top < 64 ? (value.significand << kNormBits >> below_top) + 1 : 1;
  return above * above;
}

ULPBENCH_HOST_DEVICE inline int lowest_bit(Value value) {
  if (value.significand == 0) return std::numeric_limits<int>::max();
  return value.exponent + bit_width(value.significand & -value.significand) - 1;
}

ULPBENCH_HOST_DEVICE inline int shift_of(const Line& line, const Basis& basis) {
  if (line.content != Content::numbers) return 0;
  // The largest `more` for which squares·4^more is within the limit.
  const Uint128 limit = basis.limit();
  const Uint128 squares = line.squares;
  int more = (bit_width(limit) - bit_width(line.squares)) >> 1;
  if (more >= 0 ? squares << 2 * more > limit : squares > limit << -2 * more) --more;
  // If `more` is negative, rounding can make a value up to twice what `squares` allowed for, so it gets one bit less.
  return kNormBits - line.top + (more >= 0 ? more : more - 1);
}

/// For Line::moduli_to_hold. `bases` holds kBases, and `lowest` is the exponent of the lowest set bit in the line.
ULPBENCH_HOST_DEVICE inline int moduli_to_hold(const Line& line, int lowest, const Basis* bases) {
  if (line.content != Content::numbers) return 0;
  int count = 1;
  while (count < kTooMany && lowest + shift_of(line, bases[count - 1]) < 0) ++count;
  return count;
}

struct Rounded {
  std::int64_t integer = 0;
  std::uint32_t lost = 0;  ///< right only for values of up to 47 bits
};

/// Rounds value·2^shift to an integer. `shift` must be that of the value's own line, so that the integer fits.
constexpr Rounded scale_and_round(Value value, int shift) {
  const int cut = std::min(-(value.exponent + shift), 63);
  Rounded rounded;
  if (cut <= 0) {
    rounded.integer = static_cast<std::int64_t>(value.significand << -cut);
  } else {
    const std::uint64_t kept = cut_to_nearest(value.significand, cut);
    const std::uint64_t distance = std::max(kept << cut, value.significand) - std::min(kept << cut, value.significand);
    rounded = {static_cast<std::int64_t>(kept),
               static_cast<std::uint32_t>(((distance << kLossBits) + (std::uint64_t{1} << cut) - 1) >> cut)};
  }
  if (value.negative) rounded.integer = -rounded.integer;
  return rounded;
}

/// How many lines of an operand need each number of moduli to lose nothing.
struct ModuliHistogram {
  int lines[kTooMany + 1];

  /// The fewest moduli with which at least 1/`parts` of the lines lose nothing. Only lines of Content::numbers count.
  constexpr int enough_for_one_in(int parts) const {
    std::int64_t all = 0;
    for (int count = 1; count <= kTooMany; ++count) all += lines[count];
    int count = 1;
    for (std::int64_t held = lines[1]; held * parts < all; held += lines[count]) ++count;
    return count;
  }
};

/// How many moduli `exact` takes. Too few cost only time: more elements are recomputed from the stored operands.
///
/// It takes fewer than `usual` if no line loses bits with them. It takes more if over 7/8 of an operand's lines would
/// lose bits: their values then span a wide range, and many elements would have to be recomputed.
constexpr int choose_moduli(const ModuliHistogram& a, const ModuliHistogram& b, int usual) {
  const int for_all = std::max(a.enough_for_one_in(1), b.enough_for_one_in(1));
  const int for_some = std::max(a.enough_for_one_in(8), b.enough_for_one_in(8));
  return std::min(for_all, std::min(std::max(usual, for_some), int{kMostModuli}));
}

}  // namespace ulpbench::kernels::residues
