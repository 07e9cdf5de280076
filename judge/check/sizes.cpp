#include "judge/check/sizes.hpp"

#include <algorithm>
#include <cmath>

namespace ulpbench::check {
namespace {

/// The noise is that of rounding each argument once. A function that rounds six times as often has this many times it.
constexpr double kOverHonest = 2.5;
/// The norm of n errors varies by about 1/√n, in the function and in the estimate of the noise. This covers both.
constexpr double kChanceOfNorm = 4;
/// Chance may put all of so few rows beyond their limits.
constexpr std::int64_t kFewRows = 4;

double limit_of(double samples) { return kOverHonest + kChanceOfNorm / std::sqrt(samples); }

/// The largest of n normal errors is about √(2 ln n) standard deviations, and seldom one more.
double element_limit(const Target& target) {
  return std::max(kOverHonest * (std::sqrt(2 * std::log(target.compared_count)) + 1), limit_of(1));
}

/// How many independent errors there are: fewer in a scan, where neighbours err alike, but at least one for each row.
double independent_errors(const Target& target, const Noise& noise, std::span<const double> errors) {
  const double squares = dot(errors, errors);
  const double correlation = squares > 0 ? std::max(dot(errors.subspan(1), errors) / squares, 0.0) : 0;
  return std::min(noise.samples, std::max<double>(noise.samples * (1 - correlation) / (1 + correlation), target.rows));
}

/// An error of zero is zero units, also where the noise is zero.
double in_units(double error, double noise) { return error == 0 ? 0 : error / noise; }

}  // namespace

Sizes measure_sizes(const Target& target, const Noise& noise, std::vector<double> errors, double leeway) {
  const double shrunk = std::clamp(target.slope(errors), -noise.shrinkage, 0.0);
  for (std::size_t i = 0; i < errors.size(); ++i) errors[i] -= shrunk * target.values[i];
  // A row counts as one sample, since its elements may share one error, such as that of a softmax's denominator.
  Sizes sizes{
      .whole = {in_units(norm_of(errors), noise.whole), leeway * limit_of(independent_errors(target, noise, errors))},
      .worst_row = {0, leeway * limit_of(1)},
      .worst_element = {0, leeway * element_limit(target)}};
  std::vector<double> ratios;
  for (std::int64_t row = 0; row < target.rows; ++row) {
    const std::int64_t first = row * target.columns;
    const Ratio ratio{in_units(norm_of(target.row(errors, row)), noise.rows[row]), sizes.worst_row.limit};
    ratios.push_back(ratio.value);
    if (ratio.value > sizes.worst_row.value) {
      sizes.worst_row = ratio;
      sizes.worst_row_start = first;
    }
    const std::size_t failing_before = sizes.failing.size();
    for (std::int64_t i = first; i < first + target.columns; ++i) {
      const double size = in_units(std::abs(errors[i]), noise.elements[i]);
      if (size > sizes.worst_element.limit) sizes.failing.push_back(i);
      if (size <= sizes.worst_element.value) continue;
      sizes.worst_element.value = size;
      sizes.worst_element_at = i;
    }
    if (ratio.passes() || sizes.failing.size() > failing_before) continue;
    for (std::int64_t i = first; i < first + target.columns; ++i) sizes.failing.push_back(i);
  }
  sizes.usual_row = typical(std::move(ratios));
  // A few rows near a discontinuity may dominate the noise of the whole, so the median row is tested too.
  const Ratio usual{sizes.usual_row, std::max(sizes.whole.limit, leeway * limit_of(target.rows))};
  if (sizes.whole.passes() && !usual.passes()) sizes.whole = usual;
  sizes.may_be_chance = target.rows <= kFewRows || usual.passes();
  return sizes;
}

}  // namespace ulpbench::check
