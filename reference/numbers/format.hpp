// The floating-point formats and their roundings, in integer arithmetic that gives the same bits on a CPU and a GPU.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>

#include "ulpbench/arithmetic.hpp"
#include "ulpbench/tensor.hpp"

#ifdef __CUDACC__
#define ULPBENCH_HOST_DEVICE __host__ __device__
#else
#define ULPBENCH_HOST_DEVICE
#endif

namespace ulpbench {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// The codes that a format spends on infinity and NaN.
enum class NonFinite {
  ieee,      ///< The top exponent: infinity if the fraction is zero, and otherwise NaN.
  only_nan,  ///< All exponent and fraction bits set is NaN, as in e4m3. There is no infinity.
  none,      ///< Every code is a number, as in e2m1.
};

struct FormatTraits {
  int exponent_bits = 0;
  int fraction_bits = 0;
  int min_exponent = 0;  ///< of a normal number
  int max_exponent = 0;
  NonFinite non_finite = NonFinite::ieee;
};

ULPBENCH_HOST_DEVICE constexpr FormatTraits traits_of(Format format) {
  switch (format) {
    case Format::fp64: return {11, 52, -1022, 1023};
    case Format::fp32: return {8, 23, -126, 127};
    case Format::tf32: return {8, 10, -126, 127};
    case Format::fp16: return {5, 10, -14, 15};
    case Format::bf16: return {8, 7, -126, 127};
    case Format::e4m3: return {4, 3, -6, 8, NonFinite::only_nan};
    case Format::e5m2: return {5, 2, -14, 15};
    case Format::e2m1: return {2, 1, 0, 2, NonFinite::none};
    // These three describe the values, but not how they are stored: packed.hpp does that. An integer format has the
    // values of a float with subnormals and one binade, and one more at the negative end.
    case Format::e8m0: return {8, 0, -127, 127, NonFinite::none};
    case Format::int8: return {1, 6, 6, 6, NonFinite::none};
    case Format::int4: return {1, 2, 2, 2, NonFinite::none};
  }
  return {};
}

ULPBENCH_HOST_DEVICE constexpr bool has_infinity(Format format) {
  return traits_of(format).non_finite == NonFinite::ieee;
}

ULPBENCH_HOST_DEVICE constexpr bool is_fp8(Format format) { return format == Format::e4m3 || format == Format::e5m2; }

ULPBENCH_HOST_DEVICE constexpr bool is_integer(Format format) {
  return format == Format::int8 || format == Format::int4;
}

/// Whether `format` has fewer fraction bits than `other`.
ULPBENCH_HOST_DEVICE constexpr bool is_coarser(Format format, Format other) {
  return traits_of(format).fraction_bits < traits_of(other).fraction_bits;
}

struct TypeTraits {
  int bytes = 0;
  bool is_float = false;
  Format format = Format::fp64;  ///< of a float type; fp64 stands in for the others
};

ULPBENCH_HOST_DEVICE constexpr TypeTraits traits_of(DType type) {
  switch (type) {
    case DType::fp64: return {8, true, Format::fp64};
    case DType::fp32: return {4, true, Format::fp32};
    case DType::fp16: return {2, true, Format::fp16};
    case DType::bf16: return {2, true, Format::bf16};
    case DType::e4m3: return {1, true, Format::e4m3};
    case DType::e5m2: return {1, true, Format::e5m2};
    case DType::int8: return {1};
    case DType::int16: return {2};
    case DType::int32: return {4};
    case DType::int64: return {8};
    case DType::boolean: return {1};
  }
  return {};
}

ULPBENCH_HOST_DEVICE constexpr Format format_of(DType type) { return traits_of(type).format; }

/// The narrowest stored type that holds the format: fp32 for tf32.
ULPBENCH_HOST_DEVICE constexpr DType dtype_of(Format format) {
  switch (format) {
    case Format::fp64: return DType::fp64;
    case Format::fp16: return DType::fp16;
    case Format::bf16: return DType::bf16;
    case Format::e4m3: return DType::e4m3;
    case Format::e5m2: return DType::e5m2;
    case Format::int8: return DType::int8;
    default: return DType::fp32;
  }
}

/// For exponents from -1022 to 1023.
ULPBENCH_HOST_DEVICE constexpr double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52);
}

ULPBENCH_HOST_DEVICE constexpr double smallest_normal(Format format) {
  return power_of_two(traits_of(format).min_exponent);
}

/// floor(log2 |value|). It is -1023 for zero and fp64's subnormals, and 1024 for infinities and NaN.
ULPBENCH_HOST_DEVICE constexpr int exponent_of(double value) {
  return static_cast<int>((std::bit_cast<std::uint64_t>(value) >> 52) & 0x7ff) - 1023;
}

/// The spacing of the format's numbers at `value`, as if there were no largest one.
ULPBENCH_HOST_DEVICE constexpr double ulp_at(double value, Format format) {
  const FormatTraits traits = traits_of(format);
  const int exponent = exponent_of(value) < traits.min_exponent ? traits.min_exponent : exponent_of(value);
  return power_of_two(exponent) * power_of_two(-traits.fraction_bits);
}

/// The largest relative error of converting a value in the format's normal range.
ULPBENCH_HOST_DEVICE constexpr double unit_roundoff(Conversion conversion) {
  return power_of_two(-traits_of(conversion.format).fraction_bits - (conversion.rounding != Rounding::toward_zero));
}

/// magnitude / 2^shift, rounded. `shift` is at least 1 and less than the width of the type.
template <class Unsigned>
ULPBENCH_HOST_DEVICE constexpr Unsigned shift_right_rounded(Unsigned magnitude, int shift, Rounding rounding) {
  const Unsigned half = Unsigned{1} << (shift - 1);
  const Unsigned to_even = half - 1 + ((magnitude >> shift) & 1);
  const Unsigned carry = rounding == Rounding::nearest_even ? to_even : rounding == Rounding::nearest_away ? half : 0;
  return (magnitude + carry) >> shift;
}

/// The code, without its sign, that overflow gives: infinity, or else NaN, or else the largest number.
ULPBENCH_HOST_DEVICE constexpr std::uint32_t overflow_code(FormatTraits traits) {
  const std::uint32_t all_ones = (1U << (traits.exponent_bits + traits.fraction_bits)) - 1;
  return traits.non_finite == NonFinite::ieee ? all_ones >> traits.fraction_bits << traits.fraction_bits : all_ones;
}

/// The sign, exponent and fraction of `value` in a format other than fp64, in the low bits (19 for tf32).
/// Subnormals are rounded, not flushed. Overflow gives `overflow_code` under every rounding. NaN gives all ones
/// after the sign, which in a format without NaN is the largest number.
ULPBENCH_HOST_DEVICE constexpr std::uint32_t encode(double value, FormatTraits traits,
                                                    Rounding rounding = Rounding::nearest_even) {
  const int sign_position = traits.exponent_bits + traits.fraction_bits;
  const auto bits = std::bit_cast<std::uint64_t>(value);
  // 30 bits of the significand, the last of them set if any further one is. Vector units prefer 32-bit shifts.
  const std::uint32_t sticky = (static_cast<std::uint32_t>(bits) & 0x7fffffU) != 0 ? 1 : 0;
  const std::uint32_t leading = (static_cast<std::uint32_t>(bits >> 23) & 0x1fffffffU) | 0x20000000U | sticky;
  const int above_subnormal = std::min(exponent_of(value) - traits.min_exponent, 1 << traits.exponent_bits);
  const int shift = std::min(29 - traits.fraction_bits - std::min(above_subnormal, 0), 31);
  // The hidden bit, and any carry of the rounding, add themselves to the exponent field.
  const std::uint32_t code = (static_cast<std::uint32_t>(std::max(above_subnormal, 0)) << traits.fraction_bits) +
                             shift_right_rounded(leading, shift, rounding);
  const std::uint32_t sign = static_cast<std::uint32_t>(bits >> 63) << sign_position;
  return value != value ? (1U << sign_position) - 1 : std::min(code, overflow_code(traits)) | sign;
}

/// The inverse of `encode`.
ULPBENCH_HOST_DEVICE constexpr double decode(std::uint32_t code, FormatTraits traits) {
  const std::uint32_t sign = 1U << (traits.exponent_bits + traits.fraction_bits);
  const std::uint32_t magnitude = code & (sign - 1);
  const int field = static_cast<int>(magnitude >> traits.fraction_bits);
  const int above_subnormal = field > 0 ? field - 1 : 0;
  const int significand = static_cast<int>(magnitude) - (above_subnormal << traits.fraction_bits);
  double value = significand * power_of_two(traits.min_exponent + above_subnormal - traits.fraction_bits);
  if (traits.non_finite != NonFinite::none && magnitude >= overflow_code(traits)) {
    value = traits.non_finite == NonFinite::ieee && magnitude == overflow_code(traits) ? kInfinity : kNan;
  }
  return (code & sign) != 0 ? -value : value;
}

ULPBENCH_HOST_DEVICE constexpr std::uint32_t encode(double value, Format format,
                                                    Rounding rounding = Rounding::nearest_even) {
  return encode(value, traits_of(format), rounding);
}
ULPBENCH_HOST_DEVICE constexpr double decode(std::uint32_t code, Format format) {
  return decode(code, traits_of(format));
}

/// `value` rounded as by `encode`. This also takes fp64.
ULPBENCH_HOST_DEVICE constexpr double round_to(double value, Format format,
                                               Rounding rounding = Rounding::nearest_even) {
  return format == Format::fp64 ? value : decode(encode(value, format, rounding), format);
}

ULPBENCH_HOST_DEVICE constexpr std::uint32_t largest_code(FormatTraits traits) {
  return overflow_code(traits) - (traits.non_finite != NonFinite::none);
}

ULPBENCH_HOST_DEVICE constexpr double largest_finite(Format format) {
  return format == Format::fp64 ? std::numeric_limits<double>::max() : decode(largest_code(traits_of(format)), format);
}

/// An fp32 value, already divided by its scale, as an operand. Truncation to tf32 is a bit mask, as in the tensor core,
/// so a NaN whose payload lies only in the low 13 bits becomes an infinity.
ULPBENCH_HOST_DEVICE constexpr float convert(float value, Conversion conversion) {
  if (conversion.format == Format::tf32 && conversion.rounding == Rounding::toward_zero) {
    return std::bit_cast<float>(std::bit_cast<std::uint32_t>(value) & 0xffffe000U);
  }
  return static_cast<float>(round_to(value, conversion.format, conversion.rounding));
}

/// Element `index` of an array of a float type. fp32 keeps its very bits, and fp64 is rounded to nearest even.
ULPBENCH_HOST_DEVICE inline float load_as_fp32(const void* data, DType type, std::int64_t index) {
  switch (type) {
    case DType::fp64: return static_cast<float>(static_cast<const double*>(data)[index]);
    case DType::fp16: return static_cast<float>(decode(static_cast<const std::uint16_t*>(data)[index], Format::fp16));
    case DType::bf16: return static_cast<float>(decode(static_cast<const std::uint16_t*>(data)[index], Format::bf16));
    case DType::e4m3: return static_cast<float>(decode(static_cast<const std::uint8_t*>(data)[index], Format::e4m3));
    case DType::e5m2: return static_cast<float>(decode(static_cast<const std::uint8_t*>(data)[index], Format::e5m2));
    default: return static_cast<const float*>(data)[index];
  }
}

/// The nearest integer, held within the range of int64. NaN gives zero.
ULPBENCH_HOST_DEVICE constexpr std::int64_t nearest_integer(double value) {
  constexpr double kAllIntegers = 0x1p52;  // Adding it rounds the fraction away.
  if (value != value) return 0;
  if (value >= 0x1p63) return INT64_MAX;
  if (value <= -0x1p63) return INT64_MIN;
  if (value >= kAllIntegers || value <= -kAllIntegers) return static_cast<std::int64_t>(value);
  const double shift = value < 0 ? -kAllIntegers : kAllIntegers;
  return static_cast<std::int64_t>((value + shift) - shift);
}

/// Writes element `index` of an array of any type. Values round to nearest even, and narrow integers wrap.
ULPBENCH_HOST_DEVICE inline void store(void* data, DType type, std::int64_t index, double value) {
  switch (type) {
    case DType::fp64: static_cast<double*>(data)[index] = value; break;
    case DType::fp32: static_cast<float*>(data)[index] = static_cast<float>(value); break;
    case DType::fp16: static_cast<std::uint16_t*>(data)[index] = encode(value, Format::fp16); break;
    case DType::bf16: static_cast<std::uint16_t*>(data)[index] = encode(value, Format::bf16); break;
    case DType::e4m3: static_cast<std::uint8_t*>(data)[index] = encode(value, Format::e4m3); break;
    case DType::e5m2: static_cast<std::uint8_t*>(data)[index] = encode(value, Format::e5m2); break;
    case DType::int8: static_cast<std::uint8_t*>(data)[index] = nearest_integer(value); break;
    case DType::int16: static_cast<std::uint16_t*>(data)[index] = nearest_integer(value); break;
    case DType::int32: static_cast<std::uint32_t*>(data)[index] = nearest_integer(value); break;
    case DType::int64: static_cast<std::int64_t*>(data)[index] = nearest_integer(value); break;
    case DType::boolean: static_cast<std::uint8_t*>(data)[index] = value != 0; break;
  }
}

}  // namespace ulpbench
