#include "judge/check/errors.hpp"

#include <algorithm>
#include <cmath>

#include "reference/numbers/format.hpp"

namespace ulpbench::check {
namespace {

struct Moments {
  double squares = 0;
  double products = 0;

  void operator+=(const Moments& other) {
    squares += other.squares;
    products += other.products;
  }
};

struct Extremes {
  double largest = 0;
  double most_ulps = 0;
  double total_ulps = 0;

  void operator+=(const Extremes& other) {
    largest = std::max(largest, other.largest);
    most_ulps = std::max(most_ulps, other.most_ulps);
    total_ulps += other.total_ulps;
  }
};

}  // namespace

Errors::Errors(const Target& target, const Tensor& run, const Tensor& other)
    : Errors(target,
             [&](const Segment& segment, Buffer& errors) { target.load_difference(run, other, segment, errors); }) {}

Errors::Errors(const Errors& errors, const Errors& others)
    : Errors(errors.target_, [first = errors.load_, second = others.load_](const Segment& segment, Buffer& difference) {
        Buffer subtracted;
        first(segment, difference);
        second(segment, subtracted);
        for (std::int64_t i = 0; i < segment.count; ++i) difference[i] -= subtracted[i];
      }) {}

Errors::Errors(const Target& target, Load load) : target_(target), load_(std::move(load)) {
  const std::vector<Moments> rows = sum_rows(target, [&](const Segment& segment) {
    Buffer errors, values;
    load_(segment, errors);
    target.load(segment, values);
    double squares = 0, products = 0;
#pragma omp simd reduction(+ : squares, products)
    for (std::int64_t i = 0; i < segment.count; ++i) {
      squares += errors[i] * errors[i];
      products += errors[i] * values[i];
    }
    return Moments{squares, products};
  });
  for (const Moments& row : rows) products_.push_back(row.products);
  const Moments all = total(rows);
  norm_ = std::sqrt(all.squares);
  slope_ = target.norm > 0 ? all.products / (target.norm * target.norm) : 0;
}

double Errors::norm_at(const Places& places) const {
  if (places.empty()) return norm_;
  double squares = 0;
  Buffer errors;
  for (auto place = places.begin(); place != places.end();) {
    const std::int64_t first = *place;
    const std::int64_t count = std::min(target_.columns - first % target_.columns, kSegment);
    load({first / target_.columns, first, count}, errors);
    for (; place != places.end() && *place < first + count; ++place) squares += std::pow(errors[*place - first], 2);
  }
  return std::sqrt(squares);
}

double Errors::slope_in(std::int64_t row) const {
  const double squares = target_.row_norms[row] * target_.row_norms[row];
  return squares > 0 ? products_[row] / squares : 0;
}

double Errors::norm_without_factors(bool one_for_each_row) const {
  return std::sqrt(total(sum_rows(target_, [&](const Segment& segment) {
    Buffer errors, values;
    load(segment, errors);
    target_.load(segment, values);
    const double slope = one_for_each_row ? slope_in(segment.row) : slope_;
    double squares = 0;
#pragma omp simd reduction(+ : squares)
    for (std::int64_t i = 0; i < segment.count; ++i) squares += square(errors[i] - slope * values[i]);
    return squares;
  })));
}

ErrorMetrics metrics_of(const Target& target, const Tensor& result, const Errors& errors) {
  const Spacing spacing(format_of(result.dtype()), target.unit);
  const Extremes all = total(sum_rows(target, [&](const Segment& segment) {
    Buffer wrong_by, values;
    errors.load(segment, wrong_by);
    target.load(segment, values);
    double largest = 0, most_ulps = 0, total_ulps = 0;
#pragma omp simd reduction(max : largest, most_ulps) reduction(+ : total_ulps)
    for (std::int64_t i = 0; i < segment.count; ++i) {
      const double size = std::abs(wrong_by[i]);
      const double ulps = in_units(size, spacing.at(values[i]));
      largest = size > largest ? size : largest;
      most_ulps = ulps > most_ulps ? ulps : most_ulps;
      total_ulps += ulps;
    }
    return Extremes{largest, most_ulps, total_ulps};
  }));
  return {.rel_error = target.not_finite.empty() ? in_units(errors.norm(), target.norm) : kInfinity,
          .max_abs_error = all.largest * target.unit,
          .max_ulp_error = all.most_ulps,
          .mean_ulp_error = in_units(all.total_ulps, static_cast<double>(target.compared_count)),
          .bias = errors.slope(),
          .nonfinite = std::ssize(target.not_finite),
          .checked_elements = target.compared_count == 0 && target.not_finite.empty() ? 0 : target.size()};
}

}  // namespace ulpbench::check
