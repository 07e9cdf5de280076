// Quantises one block of values under any scaled Conversion. Its arithmetic is fp32, unless the Scaling narrows it.
// The CPU and GPU replays share this.
#pragma once

#include <span>

#include "reference/gemm/scaling.hpp"

namespace ulpbench {

/// The lowest and the highest of a block's finite values and zero.
struct BlockRange {
  float lowest = 0;
  float highest = 0;

  ULPBENCH_HOST_DEVICE constexpr float absmax() const { return highest > -lowest ? highest : 0 - lowest; }
};

BlockRange block_range(std::span<const float> values);
/// Of the values rounded to fp32.
BlockRange block_range(std::span<const double> values);

/// The second scale as a rule of two levels holds it, for a tensor with this largest magnitude. Otherwise it is 1.
ULPBENCH_HOST_DEVICE constexpr float tensor_scale_of(float absmax, const Conversion& conversion) {
  const ScaleRule rule = conversion.scaling.rule;
  if ((rule != ScaleRule::two_level && rule != ScaleRule::two_level_inverse) || absmax == 0) return 1;
  const Format format = conversion.scaling.format;
  const auto top = static_cast<float>(largest_finite(conversion.format) * largest_finite(format));
  if (rule == ScaleRule::two_level_inverse) {  // PyTorch divides a number by a tensor through the reciprocal.
    const Conversion working{conversion.scaling.working};
    const float inverse = convert(convert(1 / absmax, working) * top, working);
    return finite_magnitude(inverse) == 0 ? 1 : inverse;
  }
  const float scale = absmax / top;
  // The reciprocal of its product with the smallest scale of a block must be finite.
  return std::max(scale, static_cast<float>(smallest_normal(Format::fp32) / smallest_normal(format)));
}

/// Under a rule with an offset, it takes the block's values less the lowest.
class BlockQuantiser {
 public:
  ULPBENCH_HOST_DEVICE constexpr BlockQuantiser(const Conversion& conversion, BlockRange range, float tensor_scale);

  /// The block's own scale, in its format.
  ULPBENCH_HOST_DEVICE constexpr float stored_scale() const { return stored_; }
  /// What a code is multiplied by: that, times the tensor's scale.
  ULPBENCH_HOST_DEVICE constexpr float scale() const { return scale_; }
  /// What is rounded in place of a value of the block. Finite values saturate.
  ULPBENCH_HOST_DEVICE constexpr float over_scale(float value) const {
    const float quotient = std::min(std::max(value * multiplier_ / divisor_, lowest_code_), highest_code_);
    return finite_magnitude(value) == 0 && value != 0 ? value : quotient;
  }
  /// The code of a finite value, under a conversion that rounds to nearest even and has no zero point.
  ULPBENCH_HOST_DEVICE constexpr float code_of(float value) const {
    const Scaling& scaling = conversion_->scaling;
    value = over_scale(value);
    if (scaling.divides_narrowly()) value = convert(value, {scaling.format});
    return is_integer(conversion_->format) ? static_cast<float>(nearest_integer(value)) : convert(value, *conversion_);
  }
  /// These two do the same in place, on vectors and under any conversion. A code is given less its zero point.
  void over_scale(std::span<float> values) const;
  void to_codes(std::span<float> values) const;
  /// The same, with one more code at each end. A zero point that lies at a tie may have given it either.
  BlockQuantiser with_spare_codes() const {
    BlockQuantiser wider = *this;
    --wider.lowest_code_;
    ++wider.highest_code_;
    return wider;
  }

 private:
  /// The nearest scale that the format has. It is never zero, and its reciprocal is finite.
  ULPBENCH_HOST_DEVICE static constexpr float rounded_scale(float scale, Format format) {
    const double least = std::max(ulp_at(0, format), smallest_normal(Format::fp32));
    const double sign = std::bit_cast<std::int32_t>(scale) < 0 ? -1 : 1;
    return static_cast<float>(sign * round_to(std::min(std::max(sign * scale, least), largest_finite(format)), format));
  }

  const Conversion* conversion_;
  float stored_ = 1;
  float scale_ = 1;
  /// A value is multiplied by one of these and divided by the other, and at least one of them is 1.
  float multiplier_ = 1;
  float divisor_ = 1;
  float lowest_code_ = 0;
  float highest_code_ = 0;
  /// The zero point, if it is added before the code is rounded.
  float shift_ = 0;
};

ULPBENCH_HOST_DEVICE constexpr BlockQuantiser::BlockQuantiser(const Conversion& conversion, BlockRange range,
                                                              float tensor_scale)
    : conversion_(&conversion), highest_code_(static_cast<float>(largest_finite(conversion.format))) {
  const Scaling& scaling = conversion.scaling;
  lowest_code_ = -highest_code_ - (is_integer(conversion.format) ? 1.0F : 0.0F);
  const auto step = [&](float value) { return scaling.divides_narrowly() ? convert(value, {scaling.format}) : value; };
  // The scale takes `reach` to `top`.
  float reach = std::max(range.absmax(), scaling.min_absmax);
  float top = scaling.top > 0 ? scaling.top : highest_code_;
  if (scaling.rule == ScaleRule::signed_absmax) top = range.highest > -range.lowest ? lowest_code_ : -lowest_code_;
  if (scaling.is_asymmetric()) {
    reach = step(range.highest - range.lowest);
    top = highest_code_ - lowest_code_;
  }
  if (scaling.rule == ScaleRule::two_level_inverse) {
    const float unrounded = tensor_scale * convert(reach / top, {scaling.working});
    stored_ = rounded_scale(unrounded, scaling.format);
    divisor_ = scale_ = stored_ / tensor_scale;
    if (2 * unrounded <= stored_) lowest_code_ = highest_code_ = 0;  // The scale would round to zero.
    return;
  }
  float unrounded = reach / top / tensor_scale;
  if (scaling.rule == ScaleRule::two_level)
    unrounded = std::max(unrounded, static_cast<float>(smallest_normal(scaling.format)));
  if (scaling.rule == ScaleRule::power_of_two) {
    const FormatTraits traits = traits_of(scaling.format);
    const int exponent = exponent_of(reach) - traits_of(conversion.format).max_exponent + scaling.headroom;
    const int held = reach == 0 ? 0 : std::min(std::max(exponent, traits.min_exponent), traits.max_exponent);
    stored_ = unrounded = static_cast<float>(power_of_two(held));
  } else if (scaling.rule == ScaleRule::power_of_two_up) {
    const double below = power_of_two(std::max(exponent_of(unrounded), traits_of(scaling.format).min_exponent));
    stored_ = unrounded = static_cast<float>(below < unrounded ? 2 * below : below);
  } else {
    stored_ = rounded_scale(unrounded, scaling.format);
  }
  scale_ = stored_ * tensor_scale;

  const float used = scaling.rounds_late ? rounded_scale(unrounded, Format::fp32) : stored_;
  switch (scaling.division) {
    case Division::inverse: multiplier_ = top / reach; break;
    case Division::reciprocal:
    case Division::narrow_reciprocal: multiplier_ = step(1 / tensor_scale / used); break;
    default: divisor_ = used * tensor_scale;
  }
  if (finite_magnitude(multiplier_) == 0) multiplier_ = 1;
  if (!scaling.is_asymmetric()) return;

  // Libraries that multiply values by a narrow reciprocal still divide for the zero point.
  const float lowest = scaling.divides_narrowly() ? step(range.lowest / used) : range.lowest * multiplier_ / divisor_;
  if (scaling.division == Division::narrow_shifted_quotient) {
    shift_ = std::min(static_cast<float>(nearest_integer(step(lowest_code_ - lowest))), highest_code_);
    lowest_code_ -= shift_;
  } else {
    lowest_code_ = std::max(static_cast<float>(nearest_integer(lowest)), -top);
  }
  highest_code_ = lowest_code_ + top;
}

/// The scale of a block with this largest `finite_magnitude`, where there is no second scale.
ULPBENCH_HOST_DEVICE constexpr float block_scale(std::uint32_t largest, const Conversion& conversion) {
  return conversion.is_scaled() ? BlockQuantiser(conversion, {0, std::bit_cast<float>(largest)}, 1).scale() : 1;
}

}  // namespace ulpbench
