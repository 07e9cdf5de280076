// One block of a tensor core's dot product, bit for bit (docs/replay.md has the rules).
// It is 32-bit integer arithmetic without branches, so that it runs on a CPU's vectors and on a GPU alike.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <vector>

#include "reference/numbers/format.hpp"

namespace ulpbench {

/// How one architecture multiplies one kind of operand.
struct TensorCore {
  int block_length = 0;  ///< L: products that are added at once
  int aligned_bits = 0;  ///< F: fraction bits that a term keeps, counted from the block's largest exponent
  int floor = 0;         ///< the least that this largest exponent can be
  int kept_bits = 0;     ///< fraction bits of the block's sum
  /// Subnormal operands are not normalised, and count with these exponents.
  int min_exponent_a = 0;
  int min_exponent_b = 0;
  /// fp8 through mma.sync on Hopper and Blackwell: two interleaved blocks from zero, then an IEEE addition.
  bool fp8_on_fp16_unit = false;
  bool operator==(const TensorCore&) const = default;
};

/// For a supported tensor-core arithmetic.
TensorCore tensor_core_of(const GemmArithmetic& arithmetic, const GemmOrder& order);

/// A tensor core, the first architecture and path that have it, and all the architectures that do.
struct TensorCoreKind {
  TensorCore core;
  GemmOrder order;
  std::vector<Arch> architectures;
};

/// Those that can give different bits for this arithmetic, the most widely used first.
std::vector<TensorCoreKind> distinct_tensor_cores(const GemmArithmetic& arithmetic, std::optional<Arch> only = {});

inline constexpr int kFactorFractionBits = 13;
inline constexpr int kProductFractionBits = 2 * kFactorFractionBits;
inline constexpr int kNoExponent = -4096;

/// An operand taken apart. Zeros, infinities and NaN take no part in the sum: they have no significand or exponent.
struct Factor {
  std::uint32_t significand = 0;
  int exponent = kNoExponent;
  int sign = 0;  ///< ±1 for a number, 0 for zero, ±2 for an infinity, 3 for NaN
};

ULPBENCH_HOST_DEVICE constexpr std::uint32_t shift_out(std::uint32_t bits, int shift) {
#ifdef __CUDA_ARCH__
  if (!std::is_constant_evaluated()) return __funnelshift_rc(bits, 0, shift);  // It clamps for free.
#endif
  return bits >> std::min(shift, 31);
}

/// `value` is already converted, to a format whose normal numbers start at 2^min_exponent.
ULPBENCH_HOST_DEVICE constexpr Factor factor_of(float value, int min_exponent) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const int magnitude = static_cast<int>(bits & 0x7fffffffU);
  const int field = std::max(magnitude >> 23, 1);
  const int exponent = std::max(field - 127, min_exponent);
  const std::uint32_t significand =
      shift_out(magnitude - ((field - 1) << 23), 23 - kFactorFractionBits + exponent - (field - 127));
  const bool ordinary = static_cast<std::uint32_t>(magnitude - 1) < 0x7f7fffffU;
  const int kind = std::min(magnitude, 1) + (field + 1) / 256;
  const int sign = bits >> 31 != 0 ? -kind : kind;
  return {ordinary ? significand : 0, ordinary ? exponent : kNoExponent, magnitude > 0x7f800000 ? 3 : sign};
}

ULPBENCH_HOST_DEVICE constexpr bool is_special(int sign) { return sign * sign > 1; }

/// A stand-in for the operand, whose products are infinite or NaN just when the operand's own are, and else small.
ULPBENCH_HOST_DEVICE constexpr float stand_in(int sign) {
  const auto value = static_cast<float>(sign);
  return sign == 3 ? static_cast<float>(kNan) : value * (is_special(sign) ? static_cast<float>(kInfinity) : 1);
}

/// The product in units of 2^(largest - F), cut toward zero. Sixteen of them fit in an int32.
ULPBENCH_HOST_DEVICE constexpr int cut_product(Factor a, Factor b, int largest, int aligned_bits) {
  const int shift = (largest + kProductFractionBits - aligned_bits) - a.exponent - b.exponent;
  return static_cast<int>(shift_out(a.significand * b.significand, shift)) * (a.sign * b.sign);
}

/// floor(log2 bits), and 0 for 0. Vector units cannot count leading zeros, but they can convert to float.
ULPBENCH_HOST_DEVICE constexpr int top_bit(std::uint32_t bits) {
  const int dropped = bits >> 8 != 0 ? 8 : 0;
  return (std::bit_cast<int>(static_cast<float>(static_cast<int>(bits >> dropped | 1))) >> 23) - 127 + dropped;
}

/// The running sum `c`, held as its code in fp32 or fp16.
template <Format kFormat>
class BlockSum {
 public:
  ULPBENCH_HOST_DEVICE static constexpr std::uint32_t code_of(float value) {
    return kFormat == Format::fp32 ? std::bit_cast<std::uint32_t>(value) : encode(value, kFormat);
  }
  ULPBENCH_HOST_DEVICE static constexpr float value_of(std::uint32_t c) {
    return kFormat == Format::fp32 ? std::bit_cast<float>(c) : static_cast<float>(decode(c, kFormat));
  }

  /// Call this before a block that has special operands. `stand_ins` is the sum of its stand-ins' products.
  ULPBENCH_HOST_DEVICE static constexpr std::uint32_t with_specials(std::uint32_t c, float stand_ins) {
    const auto bits = std::bit_cast<std::uint32_t>(stand_ins);
    const std::uint32_t infinity = kOverflow | (bits >> 31 != 0 ? kSign : 0);
    const bool nan = ((bits & 0x7fffffffU) > 0x7f800000U) | (!is_finite(c) & (c != infinity));
    const std::uint32_t special = nan ? kSign - 1 : infinity;
    return (bits & 0x7fffffffU) < 0x7f800000U ? c : special;
  }

  /// Where the search for the block's largest exponent starts.
  ULPBENCH_HOST_DEVICE static constexpr int first_exponent(std::uint32_t c, const TensorCore& core) {
    return (c & ~kSign) != 0 ? kMinExponent + above_subnormal(c) : core.floor;
  }

  /// The next `c`. `products` and `more_products` each sum at most 16 results of `cut_product`; only fp8, whose
  /// products are smaller, has more.
  ULPBENCH_HOST_DEVICE static constexpr std::uint32_t finish(std::uint32_t c, int largest, int products,
                                                             int more_products, const TensorCore& core) {
    const int rest = cut(c, largest, core) + more_products;
    // The sum may need 33 bits. Its half gives the sign, and its magnitude fits in 32.
    const bool negative = (products & rest) + ((products ^ rest) >> 1) < 0;
    const std::uint32_t wrapped = static_cast<std::uint32_t>(products) + static_cast<std::uint32_t>(rest);
    const std::uint32_t code = round(negative ? 0 - wrapped : wrapped, largest - core.aligned_bits, core.kept_bits);
    const std::uint32_t sign = (negative & (code != 0)) ? kSign : 0;
    return is_finite(c) ? code | sign : c;
  }

 private:
  static constexpr int kFractionBits = traits_of(kFormat).fraction_bits;
  static constexpr int kMinExponent = traits_of(kFormat).min_exponent;
  static constexpr std::uint32_t kSign = 1U << (traits_of(kFormat).exponent_bits + kFractionBits);
  static constexpr std::uint32_t kOverflow = overflow_code(traits_of(kFormat));
  static constexpr Rounding kRounding = kFormat == Format::fp32 ? Rounding::toward_zero : Rounding::nearest_even;

  ULPBENCH_HOST_DEVICE static constexpr bool is_finite(std::uint32_t c) { return (c & kOverflow) != kOverflow; }

  ULPBENCH_HOST_DEVICE static constexpr int above_subnormal(std::uint32_t c) {
    return std::max(static_cast<int>((c & ~kSign) >> kFractionBits) - 1, 0);
  }

  ULPBENCH_HOST_DEVICE static constexpr int cut(std::uint32_t c, int largest, const TensorCore& core) {
    const std::uint32_t significand = (c & ~kSign) - (above_subnormal(c) << kFractionBits);
    const int shift = largest - first_exponent(c, core) + kProductFractionBits - core.aligned_bits;
    const auto term = static_cast<int>(shift_out(significand << (kProductFractionBits - kFractionBits), shift));
    return (c & kSign) != 0 ? -term : term;
  }

  /// The code of magnitude · 2^scale. The floor keeps the shift within 31 bits.
  ULPBENCH_HOST_DEVICE static constexpr std::uint32_t round(std::uint32_t magnitude, int scale, int kept_bits) {
    const int above = std::max(top_bit(magnitude) + scale - kMinExponent, 0);
    const int shift = above + kMinExponent - kept_bits - scale;
    const std::uint32_t down = shift_right_rounded(magnitude, std::max(shift, 1), kRounding);
    const std::uint32_t up = magnitude << std::max(-shift, 0);
    const std::uint32_t significand = (shift > 0 ? down : up) << (kFractionBits - kept_bits);
    const std::uint32_t code = (static_cast<std::uint32_t>(above) << kFractionBits) + significand;
    const std::uint32_t saturated = code < kOverflow ? code : kOverflow;
    return magnitude != 0 ? saturated : 0;
  }
};

}  // namespace ulpbench
