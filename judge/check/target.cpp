#include "judge/check/target.hpp"

#include <algorithm>
#include <cmath>

#include "reference/numbers/format.hpp"

namespace ulpbench::check {
namespace {

/// A value that is out of range or a mask's fill need only be right to so many roundings.
constexpr double kRoundingsOfSpecials = 4;

/// A mask's fill, such as -1e4 or -1e9, is negative and at least this many times as large as every real value.
constexpr double kFillOverValues = 64;
/// With fewer real values than this, such a gap may be chance.
constexpr std::int64_t kFewestBesideFill = 32;

struct Largest {
  double value = 0;

  void operator+=(const Largest& other) { value = std::max(value, other.value); }
};

/// The magnitude from which negative values are a mask's fill, or infinity. Their errors would hide all others.
double least_fill(const Tensor& truth) {
  const Grid grid{1, truth.size()};
  const std::vector<Largest> depths = sum_rows(grid, [&](const Segment& segment) {
    Buffer buffer;
    const double* values = read(truth, segment, buffer);
    double deepest = 0;
#pragma omp simd reduction(max : deepest)
    for (std::int64_t i = 0; i < segment.count; ++i) {
      const double below = values[i] > -kInfinity ? -values[i] : 0;
      deepest = below > deepest ? below : deepest;
    }
    return Largest{deepest};
  });
  const double depth = depths.front().value;
  // A fill that was added to the values varies a little.
  const double least = depth / 2;
  std::int64_t others = 0;
  Buffer buffer;
  for (std::int64_t number = 0; number < grid.segments(); ++number) {
    const Segment segment = grid.segment(number);
    for (const double value : std::span(read(truth, segment, buffer), segment.count)) {
      if (!std::isfinite(value) || value <= -least || value == 0) continue;
      if (kFillOverValues * std::abs(value) > depth) return kInfinity;
      ++others;
    }
  }
  return others >= kFewestBesideFill ? least : kInfinity;
}

enum class Kind { compared, settled, undefined, not_finite, wrong_special };

class Sorter {
 public:
  Sorter(const Tensor& truth, Format stored, Format working, bool must_keep_nan)
      : format_(stored),
        largest_(largest_finite(format_)),
        slack_(kRoundingsOfSpecials * std::max(roundoff_of(format_), roundoff_of(working))),
        least_fill_(least_fill(truth)),
        must_keep_nan_(must_keep_nan) {}

  /// A quick test that nearly all compared elements pass, and no other.
  bool is_ordinary(double truth, double result) const {
    const double finite_truth = std::abs(result) < kInfinity ? truth : kInfinity;
    return (finite_truth > -least_fill_ ? std::abs(finite_truth) : kInfinity) <= largest_;
  }

  Kind kind_of(double truth, double result) const {
    if (std::isnan(truth)) {
      if (std::isnan(result)) return Kind::settled;
      return !must_keep_nan_ && (result == 0 || std::isinf(result)) ? Kind::undefined : Kind::wrong_special;
    }
    if (!std::isfinite(result)) {
      const bool overflows = std::abs(truth) >= largest_ * (1 - slack_);
      const bool as_overflow_does = has_infinity(format_) ? result * truth > 0 : std::isnan(result);
      if (overflows && as_overflow_does) return Kind::settled;
      return std::isfinite(truth) ? Kind::not_finite : Kind::wrong_special;
    }
    if (std::isinf(truth)) return Kind::wrong_special;
    if (std::abs(truth) > largest_) {
      return is_near(result, std::copysign(largest_, truth)) ? Kind::settled : Kind::wrong_special;
    }
    return truth <= -least_fill_ && is_near(result, truth) ? Kind::settled : Kind::compared;
  }

 private:
  bool is_near(double value, double wanted) const { return std::abs(value - wanted) <= slack_ * std::abs(wanted); }

  Format format_;
  double largest_;
  double slack_;
  double least_fill_;
  bool must_keep_nan_;
};

struct Counts {
  std::int64_t compared = 0, undefined = 0, true_nans = 0, wrong = 0, unequal = 0;
  double largest = 0;  ///< of the compared true values

  void operator+=(const Counts& other) {
    compared += other.compared;
    undefined += other.undefined;
    true_nans += other.true_nans;
    wrong += other.wrong;
    unequal += other.unequal;
    largest = std::max(largest, other.largest);
  }
};

/// Marks the elements of one segment that are not compared.
Counts sort_segment(const Sorter& sorter, const double* truth, const double* result, std::span<std::uint8_t> left_out) {
  const std::int64_t count = std::ssize(left_out);
  std::int64_t ordinary = 0, unequal = 0;
  double largest = 0;
#pragma omp simd reduction(+ : ordinary, unequal) reduction(max : largest)
  for (std::int64_t i = 0; i < count; ++i) {
    ordinary += sorter.is_ordinary(truth[i], result[i]) ? 1 : 0;
    unequal += truth[i] != result[i] ? 1 : 0;
    const double size = std::abs(truth[i]);
    largest = size > largest ? size : largest;
  }
  if (ordinary == count) return {.compared = count, .unequal = unequal, .largest = largest};
  Counts counts;
  for (std::int64_t i = 0; i < count; ++i) {
    const Kind kind = sorter.kind_of(truth[i], result[i]);
    left_out[i] = kind != Kind::compared;
    counts += {.compared = kind == Kind::compared,
               .undefined = kind == Kind::undefined,
               .true_nans = std::isnan(truth[i]),
               .wrong = kind == Kind::not_finite || kind == Kind::wrong_special,
               .unequal = !is_same_value(truth[i], result[i]),
               .largest = kind == Kind::compared ? std::abs(truth[i]) : 0};
  }
  return counts;
}

ULPBENCH_VECTORISED void scale_compared(const double* values, const std::uint8_t* left_out, double factor,
                                        std::span<double> scaled) {
#pragma omp simd
  for (std::size_t i = 0; i < scaled.size(); ++i) {
    const double value = values[i] * factor;
    scaled[i] = left_out[i] != 0 ? 0 : value;
  }
}

ULPBENCH_VECTORISED void subtract_compared(const double* values, const double* others, const std::uint8_t* left_out,
                                           double factor, std::span<double> difference) {
#pragma omp simd
  for (std::size_t i = 0; i < difference.size(); ++i) {
    const double value = values[i] * factor - others[i] * factor;
    difference[i] = left_out[i] != 0 ? 0 : value;
  }
}

}  // namespace

void Target::load(const Segment& segment, Buffer& values) const {
  scale_compared(read(*truth, segment, values), left_out_of(segment), 1 / unit, std::span(values).first(segment.count));
}

void Target::load_difference(const Tensor& run, const Tensor& other, const Segment& segment, Buffer& difference) const {
  Buffer buffer;
  subtract_compared(read(run, segment, difference), read(other, segment, buffer), left_out_of(segment), 1 / unit,
                    std::span(difference).first(segment.count));
}

std::int64_t columns_of(const Shape& shape) {
  const auto last = std::find_if(shape.rbegin(), shape.rend(), [](std::int64_t extent) { return extent > 1; });
  return last == shape.rend() ? 1 : *last;
}

Target make_target(const Tensor& result, const Tensor& truth, Format working, bool arguments_hold_nan) {
  const std::int64_t columns = columns_of(truth.shape());
  Target target{{truth.size() / columns, columns}, &truth};
  target.left_out = Tensor(DType::boolean, truth.shape());
  const Sorter sorter(truth, format_of(result.dtype()), working, arguments_hold_nan);
  const Counts counts = total(sum_rows(target, [&](const Segment& segment) {
    Buffer of_truth, of_result;
    return sort_segment(sorter, read(truth, segment, of_truth), read(result, segment, of_result),
                        target.left_out.as<std::uint8_t>().subspan(segment.first, segment.count));
  }));
  target.compared_count = counts.compared;
  target.undefined = counts.undefined;
  target.true_nans = counts.true_nans;
  target.is_met_exactly = counts.unequal == 0;
  const auto places_of = [&](Kind kind) {
    return find_places(target, [&](const Segment& segment, Places& places) {
      Buffer of_truth, of_result;
      const double* true_values = read(truth, segment, of_truth);
      const double* results = read(result, segment, of_result);
      for (std::int64_t i = 0; i < segment.count; ++i) {
        if (sorter.kind_of(true_values[i], results[i]) == kind) places.push_back(segment.first + i);
      }
    });
  };
  if (counts.wrong > 0) {
    target.not_finite = places_of(Kind::not_finite);
    target.wrong_specials = places_of(Kind::wrong_special);
  }

  if (std::isnormal(counts.largest)) target.unit = power_of_two(exponent_of(counts.largest));
  target.row_norms = sum_rows(target, [&](const Segment& segment) {
    Buffer values;
    target.load(segment, values);
    double squares = 0;
#pragma omp simd reduction(+ : squares)
    for (std::int64_t i = 0; i < segment.count; ++i) squares += values[i] * values[i];
    return squares;
  });
  for (double& norm : target.row_norms) norm = std::sqrt(norm);
  target.norm = norm_of(target.row_norms);
  return target;
}

double typical(std::vector<double> values) {
  std::erase_if(values, [](double value) { return value == 0 || !std::isfinite(value); });
  return quantile(std::move(values), 0.5, Interpolation::higher);
}

}  // namespace ulpbench::check
