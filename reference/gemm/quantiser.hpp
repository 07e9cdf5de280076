// Quantises one block of values under any scaled Conversion. All of its arithmetic is fp32, as in the libraries.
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

/// The second scale of ScaleRule::two_level, for a tensor with this largest magnitude. It is 1 under the other rules.
ULPBENCH_HOST_DEVICE constexpr float tensor_scale_of(float absmax, const Conversion& conversion) {
  if (conversion.scaling.rule != ScaleRule::two_level || absmax == 0) return 1;
  const Format format = conversion.scaling.format;
  const float scale = absmax / static_cast<float>(largest_finite(conversion.format) * largest_finite(format));
  // The reciprocal of its product with the smallest scale of a block must be finite.
  return std::max(scale, static_cast<float>(smallest_normal(Format::fp32) / smallest_normal(format)));
}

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
  /// The code of a finite value, less any zero point, under a conversion that rounds to nearest even.
  ULPBENCH_HOST_DEVICE constexpr float code_of(float value) const {
    const Scaling& scaling = conversion_->scaling;
    value = over_scale(value);
    if (scaling.division == Division::narrow_quotient) value = convert(value, {scaling.format});
    return is_integer(conversion_->format) ? static_cast<float>(nearest_integer(value)) : convert(value, *conversion_);
  }
  /// These two do the same in place, on vectors and under any rounding.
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
};

ULPBENCH_HOST_DEVICE constexpr BlockQuantiser::BlockQuantiser(const Conversion& conversion, BlockRange range,
                                                              float tensor_scale)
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
  if (scaling.division == Division::quotient || scaling.division == Division::narrow_quotient) {
    divisor_ = used * tensor_scale;
  } else {
    multiplier_ = scaling.division == Division::inverse ? top / reach : 1 / tensor_scale / used;
    if (finite_magnitude(multiplier_) == 0) multiplier_ = 1;
  }
  if (scaling.rule == ScaleRule::min_max) {
    float lowest = range.lowest * multiplier_ / divisor_;
    if (scaling.division == Division::narrow_quotient) lowest = convert(lowest, {scaling.format});
    lowest_code_ = std::max(static_cast<float>(nearest_integer(lowest)), -top);
    highest_code_ = lowest_code_ + top;
  }
}

/// The scale of a block with this largest `finite_magnitude`, where there is no second scale.
ULPBENCH_HOST_DEVICE constexpr float block_scale(std::uint32_t largest, const Conversion& conversion) {
  return conversion.is_scaled() ? BlockQuantiser(conversion, {0, std::bit_cast<float>(largest)}, 1).scale() : 1;
}

}  // namespace ulpbench
