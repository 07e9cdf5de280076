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
  const std::int64_t count = target.compared_count + target.left_on_device;
  return std::max(kOverHonest * (std::sqrt(2 * std::log(count)) + 1), limit_of(1));
}

/// The errors of a row or of the whole, without an honest shrinkage.
struct Spread {
  double squares = 0;
  /// The products of neighbours within a segment.
  double neighbours = 0;
  /// The errors at both ends, for the products between segments.
  double first = 0, last = 0;
  double fourth_powers = 0;  ///< see Noise::load
  double worst = 0;          ///< in units of the element's noise

  void operator+=(const Spread& next) {
    squares += next.squares;
    neighbours += next.neighbours + last * next.first;
    last = next.last;
    fourth_powers += next.fourth_powers;
    worst = std::max(worst, next.worst);
  }
};

/// One segment's errors, without an honest shrinkage, and their sizes in units of each element's noise.
struct SegmentSizes {
  SegmentSizes(const Target& target, const Noise& noise, const Errors& all, const Segment& segment) {
    const double shrunk = std::clamp(all.slope(), -noise.shrinkage, 0.0);
    Buffer values;
    target.load(segment, values);
    all.load(segment, errors);
    fourth_powers = noise.load(segment, values, sizes);
#pragma omp simd
    for (std::int64_t i = 0; i < segment.count; ++i) {
      errors[i] -= shrunk * values[i];
      sizes[i] = in_units(std::abs(errors[i]), sizes[i]);
    }
  }

  Buffer errors, sizes;
  double fourth_powers = 0;
};

Spread spread_of(const SegmentSizes& segment, std::int64_t count) {
  const Buffer& errors = segment.errors;
  double squares = square(errors[0]), neighbours = 0, worst = segment.sizes[0];
#pragma omp simd reduction(+ : squares, neighbours) reduction(max : worst)
  for (std::int64_t i = 1; i < count; ++i) {
    squares += square(errors[i]);
    neighbours += errors[i - 1] * errors[i];
    const double size = segment.sizes[i];
    worst = size > worst ? size : worst;
  }
  return {squares, neighbours, errors[0], errors[count - 1], segment.fourth_powers, worst};
}

/// How many independent errors there are: fewer than all where a few large ones dominate, as in a softmax, and fewer in
/// a scan, where neighbours err alike. But a scan has at least one for each row.
double independent_errors(const Target& target, const Spread& all) {
  const double samples = all.fourth_powers > 0 ? 1 / all.fourth_powers : 1;
  const double correlation = all.squares > 0 ? std::max(all.neighbours / all.squares, 0.0) : 0;
  return std::min(samples, std::max<double>(samples * (1 - correlation) / (1 + correlation), target.rows));
}

/// In an excerpt the worst rows are too many, so each row counts as often as the rows that it stands for.
double ratio_of_whole(const Target& target, const Noise& noise, const std::vector<Spread>& rows, const Spread& all) {
  if (target.row_weights.empty() || noise.whole == 0) return in_units(std::sqrt(all.squares), noise.whole);
  double squared_errors = 0, squared_noise = 0;
  for (std::int64_t row = 0; row < target.rows; ++row) {
    squared_errors += target.row_weights[row] * rows[row].squares;
    squared_noise += target.row_weights[row] * square(noise.rows[row]);
  }
  return in_units(std::sqrt(squared_errors), noise.whole * std::sqrt(squared_noise) / norm_of(noise.rows));
}

std::int64_t worst_in_row(const Target& target, const Noise& noise, const Errors& errors, std::int64_t row) {
  std::int64_t place = row * target.columns;
  double worst = 0;
  for (std::int64_t part = 0; part < target.segments_in_row(); ++part) {
    const Segment segment = target.segment(row * target.segments_in_row() + part);
    const SegmentSizes measured(target, noise, errors, segment);
    const auto sizes = std::span(measured.sizes).first(segment.count);
    const auto largest = std::ranges::max_element(sizes);
    if (*largest <= worst) continue;
    worst = *largest;
    place = segment.first + (largest - sizes.begin());
  }
  return place;
}

}  // namespace

Sizes measure_sizes(const Target& target, const Noise& noise, const Errors& errors, double leeway) {
  const std::vector<Spread> rows = sum_rows(target, [&](const Segment& segment) {
    return spread_of(SegmentSizes(target, noise, errors, segment), segment.count);
  });
  const Spread all = total(rows);
  std::vector<double> ratios(target.rows);
  for (std::int64_t row = 0; row < target.rows; ++row) {
    ratios[row] = in_units(std::sqrt(rows[row].squares), noise.rows[row]);
  }
  const auto worst_row = std::ranges::max_element(ratios);
  // A row counts as one sample, since its elements may share one error, such as that of a softmax's denominator.
  Sizes sizes{.whole = {ratio_of_whole(target, noise, rows, all), leeway * limit_of(independent_errors(target, all))},
              .worst_row = {*worst_row, leeway * limit_of(1)},
              .worst_element = {all.worst, leeway * element_limit(target)},
              .worst_row_start = (worst_row - ratios.begin()) * target.columns,
              .worst_element_at = worst_in_row(target, noise, errors,
                                               std::ranges::max_element(rows, {}, &Spread::worst) - rows.begin())};
  sizes.failing = find_places(target, [&](const Segment& segment, Places& places) {
    if (rows[segment.row].worst > sizes.worst_element.limit) {
      const SegmentSizes measured(target, noise, errors, segment);
      for (std::int64_t i = 0; i < segment.count; ++i) {
        if (measured.sizes[i] > sizes.worst_element.limit) places.push_back(segment.first + i);
      }
    } else if (ratios[segment.row] > sizes.worst_row.limit) {
      for (std::int64_t i = 0; i < segment.count; ++i) places.push_back(segment.first + i);
    }
  });
  sizes.usual_row = typical(std::move(ratios));
  // A few rows near a discontinuity may dominate the noise of the whole, so the median row is tested too.
  const Ratio usual{sizes.usual_row, std::max(sizes.whole.limit, leeway * limit_of(target.rows))};
  if (sizes.whole.passes() && !usual.passes()) sizes.whole = usual;
  sizes.may_be_chance = target.rows <= kFewRows || usual.passes();
  return sizes;
}

}  // namespace ulpbench::check
