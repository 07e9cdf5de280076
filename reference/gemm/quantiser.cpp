#include "reference/gemm/quantiser.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "reference/gemm/scaling.hpp"
#include "reference/numbers/bulk.hpp"
#include "reference/numbers/threads.hpp"

namespace ulpbench {
namespace {

constexpr float kLargestFloat = largest_finite(Format::fp32);

ULPBENCH_VECTORISED void divide(std::span<float> values, float multiplier, float divisor, float lowest, float highest) {
  for (float& value : values) {
    const float quotient = std::min(std::max(value * multiplier / divisor, lowest), highest);
    value = std::abs(value) <= kLargestFloat ? quotient : value;
  }
}

ULPBENCH_VECTORISED void round_to_integers(std::span<float> values, Rounding rounding) {
  switch (rounding) {
    case Rounding::nearest_even:
      for (float& value : values) value = std::nearbyint(value);
      break;
    case Rounding::nearest_away:
      for (float& value : values) value = std::round(value);
      break;
    case Rounding::toward_zero:
      for (float& value : values) value = std::trunc(value);
  }
}

/// The nearest scale that the format has. It is never zero, and its reciprocal is finite.
float rounded_scale(float scale, Format format) {
  const double least = std::max(ulp_at(0, format), smallest_normal(Format::fp32));
  return static_cast<float>(
      std::copysign(round_to(std::clamp<double>(std::abs(scale), least, largest_finite(format)), format), scale));
}

/// On the bits of the magnitudes, whose maxima run on vectors.
template <class Value>
BlockRange range_in(std::span<const Value> values) {
  std::uint32_t negative = 0;
  std::uint32_t positive = 0;
  for (const Value value : values) {
    const std::uint32_t magnitude = finite_magnitude(static_cast<float>(value));
    const std::uint32_t if_negative = 0 - (std::bit_cast<std::uint32_t>(static_cast<float>(value)) >> 31);
    negative = std::max(negative, magnitude & if_negative);
    positive = std::max(positive, magnitude & ~if_negative);
  }
  return {-std::bit_cast<float>(negative), std::bit_cast<float>(positive)};
}

ULPBENCH_VECTORISED BlockRange range_in_floats(std::span<const float> values) { return range_in(values); }
ULPBENCH_VECTORISED BlockRange range_in_doubles(std::span<const double> values) { return range_in(values); }

}  // namespace

BlockRange block_range(std::span<const float> values) { return range_in_floats(values); }
BlockRange block_range(std::span<const double> values) { return range_in_doubles(values); }

float tensor_scale_of(float absmax, const Conversion& conversion) {
  if (conversion.scaling.rule != ScaleRule::two_level || absmax == 0) return 1;
  const Format format = conversion.scaling.format;
  const float scale = absmax / static_cast<float>(largest_finite(conversion.format) * largest_finite(format));
  // The reciprocal of its product with the smallest scale of a block must be finite.
  return std::max(scale, static_cast<float>(smallest_normal(Format::fp32) / smallest_normal(format)));
}

BlockQuantiser::BlockQuantiser(const Conversion& conversion, BlockRange range, float tensor_scale)
    : conversion_(&conversion), highest_code_(static_cast<float>(largest_finite(conversion.format))) {
  const Scaling& scaling = conversion.scaling;
  lowest_code_ = -highest_code_ - (is_integer(conversion.format) ? 1.0F : 0.0F);
  // The scale takes `reach` to `top`.
  float reach = std::max(range.absmax(), scaling.min_absmax);
  float top = scaling.top > 0 ? scaling.top : highest_code_;
  if (scaling.rule == ScaleRule::signed_absmax) top = range.highest > -range.lowest ? lowest_code_ : -lowest_code_;
  if (scaling.rule == ScaleRule::min_max) {
    reach = range.highest - range.lowest;
    top = highest_code_ - lowest_code_;
  }
  float unrounded = reach / top / tensor_scale;
  if (scaling.rule == ScaleRule::two_level)
    unrounded = std::max(unrounded, static_cast<float>(smallest_normal(scaling.format)));
  if (scaling.rule == ScaleRule::power_of_two) {
    stored_ = unrounded = block_scale(finite_magnitude(reach), conversion);
  } else if (scaling.rule == ScaleRule::power_of_two_up) {
    const double below = power_of_two(std::max(exponent_of(unrounded), traits_of(scaling.format).min_exponent));
    stored_ = unrounded = static_cast<float>(below < unrounded ? 2 * below : below);
  } else {
    stored_ = rounded_scale(unrounded, scaling.format);
  }
  scale_ = stored_ * tensor_scale;

  const float used = scaling.rounds_late ? rounded_scale(unrounded, Format::fp32) : stored_;
  if (scaling.division == Division::quotient || scaling.division == Division::narrow_quotient) {
    divisor_ = used * tensor_scale;
  } else {
    multiplier_ = scaling.division == Division::inverse ? top / reach : 1 / tensor_scale / used;
    if (!std::isfinite(multiplier_)) multiplier_ = 1;
  }
  if (scaling.rule == ScaleRule::min_max) {
    float lowest = range.lowest * multiplier_ / divisor_;
    if (scaling.division == Division::narrow_quotient) lowest = convert(lowest, {scaling.format});
    lowest_code_ = std::max(std::nearbyint(lowest), -top);
    highest_code_ = lowest_code_ + top;
  }
}

void BlockQuantiser::to_codes(std::span<float> values) const {
  const Conversion& conversion = *conversion_;
  divide(values, multiplier_, divisor_, lowest_code_, highest_code_);
  if (conversion.scaling.division == Division::narrow_quotient) convert_values(values, {conversion.scaling.format});
  if (is_integer(conversion.format)) return round_to_integers(values, conversion.rounding);
  convert_values(values, conversion);
}

}  // namespace ulpbench
