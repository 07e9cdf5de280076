// One element of a seeded input. It uses integers and correctly rounded operations alone, no libm and nothing fused,
// so that every CPU and GPU gives the same bits.
#pragma once

#include <cmath>
#include <cstdint>

#include "reference/numbers/distribution.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench {

/// The mixing function of SplitMix64 (Steele, Lea and Flood).
ULPBENCH_HOST_DEVICE constexpr std::uint64_t mix_bits(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31);
}

/// Output number `index` of the SplitMix64 sequence that starts from `key`.
ULPBENCH_HOST_DEVICE constexpr std::uint64_t random_bits(std::uint64_t key, std::uint64_t index) {
  return mix_bits(key + (index + 1) * 0x9e3779b97f4a7c15U);
}

/// Whether the values have all of fp64's 53 bits. They then round to those of the same draw in fp32.
ULPBENCH_HOST_DEVICE constexpr bool fills_fp64(const Draw& draw) {
  return draw.type == DType::fp64 && draw.distribution != Distribution::integers &&
         draw.distribution != Distribution::ones;
}

namespace generator {

/// a·b + c with two roundings. nvcc would fuse the plain expression.
ULPBENCH_HOST_DEVICE inline double multiply_then_add(double a, double b, double c) {
#ifdef __CUDA_ARCH__
  return __dadd_rn(__dmul_rn(a, b), c);
#else
  return a * b + c;
#endif
}

/// first + second·x + third·x² + ...
template <class... Rest>
ULPBENCH_HOST_DEVICE double polynomial(double x, double first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return first;
  } else {
    return multiply_then_add(polynomial(x, rest...), x, first);
  }
}

/// ln x to ten digits, by the series of 2·atanh on a significand between √½ and √2.
ULPBENCH_HOST_DEVICE inline double logarithm(double x) {
  const int exponent = exponent_of(x * 1.4142135623730951);
  const double s = (x - power_of_two(exponent)) / (x + power_of_two(exponent));
  const double series = s * polynomial(s * s, 2.0, 2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11);
  return multiply_then_add(exponent, 0.6931471805599453, series);
}

/// sin x to nine digits, for |x| <= π/2.
ULPBENCH_HOST_DEVICE inline double sine(double x) {
  return x * polynomial(x * x, 1.0, -1.0 / 6, 1.0 / 120, -1.0 / 5040, 1.0 / 362880, -1.0 / 39916800, 1.0 / 6227020800);
}

/// Box and Muller's method, with 31 bits for the radius and 32 for the angle. The magnitude is under 6.7.
ULPBENCH_HOST_DEVICE inline float normal(std::uint64_t bits) {
  const double uniform = (static_cast<std::int32_t>(bits >> 33) + 0.5) * 0x1p-31;
  const double angle = (static_cast<std::int32_t>(bits) + 0.5) * (3.141592653589793 * 0x1p-32);
  return static_cast<float>(std::sqrt(-2 * logarithm(uniform)) * sine(angle));
}

/// In [0, 1). Small values get all of fp32's digits too.
ULPBENCH_HOST_DEVICE inline float uniform(std::uint64_t bits) {
  const double value = std::bit_cast<double>((bits >> 12) | std::bit_cast<std::uint64_t>(1.0)) - 1;
  return value < 0x1.fffffep-1 ? static_cast<float>(value) : 0x1.fffffep-1F;
}

/// From `low` to `high`, both included, out of the upper half of the bits.
ULPBENCH_HOST_DEVICE constexpr int integer_between(int low, int high, std::uint64_t bits) {
  return low + static_cast<int>(((bits >> 32) * static_cast<std::uint32_t>(high - low + 1)) >> 32);
}

/// What the stored type decides.
struct Range {
  int unit_exponent = 0;  ///< An integer type holds `normal` and `uniform` times this power of two.
  int wide_low = -20;
  int wide_high = 20;
  int large_exponent = 10;  ///< of the large terms of `cancelling`, over the others
};

ULPBENCH_HOST_DEVICE constexpr Range range_of(DType type) {
  switch (type) {
    case DType::fp16: return {0, -14, 14, 10};
    case DType::e4m3: return {0, -6, 6, 6};
    case DType::e5m2: return {0, -14, 14, 6};
    case DType::int8: return {4, 0, 5, 4};
    case DType::int16: return {12, 0, 13, 10};
    case DType::int32:
    case DType::int64: return {28, 0, 29, 10};
    default: return {};
  }
}

ULPBENCH_HOST_DEVICE inline float wide(const Range& range, std::uint64_t bits) {
  const auto field = static_cast<std::uint32_t>(integer_between(range.wide_low, range.wide_high, bits) + 127);
  return std::bit_cast<float>((static_cast<std::uint32_t>(bits) & 0x807fffffU) | (field << 23));
}

struct CancellingTerm {
  bool large;
  bool repeats;
  std::int64_t drawn_at;  ///< the index whose random bits it takes: its own, or that of the term that it repeats
};

/// Terms at odd positions are large. Those in the second half of the axis repeat those in the first, rotated by an
/// odd amount so that no tree or stride of a power of two brings the pairs together.
ULPBENCH_HOST_DEVICE inline CancellingTerm cancelling_term(const Input& input, std::int64_t index) {
  const std::int64_t position = index / input.axis_stride % input.axis_length;
  const std::int64_t pairs = input.axis_length / 4;
  const bool large = position % 2 == 1 && position / 2 < 2 * pairs;
  const bool repeats = large && position / 2 >= pairs;
  if (repeats) {
    const std::int64_t partner = (position / 2 + ((pairs * 3 / 8) | 1)) % pairs;
    index += (2 * partner + 1 - position) * input.axis_stride;
  }
  return {large, repeats, index};
}

ULPBENCH_HOST_DEVICE inline double cancelling(const Input& input, std::uint64_t key, std::int64_t index) {
  const Range range = range_of(input.draw.type);
  const auto [large, repeats, drawn_at] = cancelling_term(input, index);
  const double value = normal(random_bits(key, drawn_at));
  if (input.operand == Operand::b) return value * power_of_two(range.unit_exponent);
  const int small_exponent = range.unit_exponent > 0 ? range.unit_exponent - range.large_exponent : 0;
  return (repeats ? -value : value) * power_of_two(small_exponent + (large ? range.large_exponent : 0));
}

/// Normal values. In A, one position in each stretch of the summed axis is larger, the same one in every row, as a few
/// channels of a language model's activations are. In an integer type the others are smaller instead.
ULPBENCH_HOST_DEVICE inline double outliers(const Input& input, std::uint64_t key, std::int64_t index) {
  constexpr std::int64_t kStretch = 1024;
  constexpr double kFactor = 50;  // The largest value stays under e4m3's 448.
  const int unit_exponent = range_of(input.draw.type).unit_exponent;
  const double value = normal(random_bits(key, index)) * power_of_two(unit_exponent);
  if (input.operand == Operand::b) return value;
  const std::int64_t position = index / input.axis_stride % input.axis_length;
  const std::int64_t start = position - position % kStretch;
  const auto length = static_cast<int>(input.axis_length - start < kStretch ? input.axis_length - start : kStretch);
  const bool large = position - start == integer_between(0, length - 1, random_bits(~key, start));
  if (unit_exponent > 0) return large ? value : value / kFactor;
  return large ? value * kFactor : value;
}

/// Normal values. Each position along the summed axis has a factor, by which A is multiplied and B divided, so the
/// terms of a product stay ordinary. In an integer type the factor is at most 1.
ULPBENCH_HOST_DEVICE inline double units(const Input& input, std::uint64_t key, std::int64_t index) {
  const Range range = range_of(input.draw.type);
  const bool is_integer = range.unit_exponent > 0;
  const float most = range.wide_high < 20 || is_integer ? static_cast<float>(power_of_two(range.wide_high - 1)) : 1e6F;
  // A float's code is nearly its logarithm.
  const std::int64_t position = index / input.axis_stride % input.axis_length;
  const int code = integer_between(std::bit_cast<int>(1 / most), std::bit_cast<int>(is_integer ? 1.0F : most),
                                   random_bits(~mix_bits(input.draw.seed), position));
  const double value = normal(random_bits(key, index)) * power_of_two(range.unit_exponent);
  return input.operand == Operand::b && !is_integer ? value / std::bit_cast<float>(code)
                                                    : value * std::bit_cast<float>(code);
}

ULPBENCH_HOST_DEVICE constexpr std::uint64_t key_of(const Input& input) {
  return random_bits(mix_bits(input.draw.seed), input.operand == Operand::b);
}

ULPBENCH_HOST_DEVICE inline double real_value(const Input& input, std::int64_t index) {
  const std::uint64_t key = key_of(input);
  const std::uint64_t bits = random_bits(key, index);
  const Range range = range_of(input.draw.type);
  switch (input.draw.distribution) {
    case Distribution::normal: return normal(bits) * power_of_two(range.unit_exponent);
    case Distribution::uniform: return uniform(bits) * power_of_two(range.unit_exponent);
    case Distribution::integers: return integer_between(-8, 8, bits);
    case Distribution::ones: return 1;
    case Distribution::wide: return wide(range, bits);
    case Distribution::cancelling: return cancelling(input, key, index);
    case Distribution::outliers: return outliers(input, key, index);
    case Distribution::units: return units(input, key, index);
  }
  return 0;
}

/// A random one of the doubles that round to `value` and have its exponent. The sign plays no part, and a repeated
/// term of `cancelling` takes its partner's bits, so the pairs still cancel.
ULPBENCH_HOST_DEVICE inline double with_all_digits(float value, const Input& input, std::int64_t index) {
  if (value == 0) return value;
  if (input.draw.distribution == Distribution::cancelling) index = cancelling_term(input, index).drawn_at;
  constexpr int kMostSteps = (1 << 28) - 1;  // One more is half of fp32's spacing, which would be a tie.
  const bool is_power_of_two = (std::bit_cast<std::uint32_t>(value) & 0x7fffffU) == 0;
  const std::uint64_t bits = mix_bits(random_bits(key_of(input), index));
  const int steps = integer_between(is_power_of_two ? 0 : -kMostSteps, kMostSteps, bits);
  return std::bit_cast<double>(std::bit_cast<std::int64_t>(double{value}) + steps);
}

}  // namespace generator

/// The value of the element at this row-major index: an fp32 number, unless the stored type is fp64.
/// `store(data, input.draw.type, index, value)` from format.hpp then gives the stored one.
ULPBENCH_HOST_DEVICE inline double source_value(const Input& input, std::int64_t index) {
  const double value = generator::real_value(input, index);
  if (fills_fp64(input.draw)) return generator::with_all_digits(static_cast<float>(value), input, index);
  if (traits_of(input.draw.type).is_float) return static_cast<float>(value);
  if (input.draw.type != DType::boolean) return static_cast<float>(nearest_integer(value));
  return value > (input.draw.distribution == Distribution::uniform ? 0.5 : 0) ? 1 : 0;
}

}  // namespace ulpbench
