#include "reference/gemm/quantiser.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "reference/numbers/bulk.hpp"
#include "reference/numbers/threads.hpp"

namespace ulpbench {
namespace {

ULPBENCH_VECTORISED void divide(std::span<float> values, BlockQuantiser quantiser) {
  for (float& value : values) value = quantiser.over_scale(value);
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

void BlockQuantiser::over_scale(std::span<float> values) const { divide(values, *this); }

void BlockQuantiser::to_codes(std::span<float> values) const {
  const Conversion& conversion = *conversion_;
  over_scale(values);
  if (conversion.scaling.divides_narrowly()) convert_values(values, {conversion.scaling.format});
  if (shift_ != 0) {
    for (float& value : values) value += shift_;
    convert_values(values, {conversion.scaling.format});
    round_to_integers(values, conversion.rounding);
    for (float& value : values) value -= shift_;
    return;
  }
  if (is_integer(conversion.format)) return round_to_integers(values, conversion.rounding);
  convert_values(values, conversion);
}

}  // namespace ulpbench
