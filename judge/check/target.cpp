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

/// The magnitude from which negative values are a mask's fill, or infinity. Their errors would hide all others.
double least_fill(const std::vector<double>& truth) {
  double most_negative = 0;
  for (const double value : truth) {
    if (std::isfinite(value)) most_negative = std::min(most_negative, value);
  }
  // A fill that was added to the values varies a little.
  const double least = -most_negative / 2;
  std::int64_t others = 0;
  for (const double value : truth) {
    if (!std::isfinite(value) || value <= -least || value == 0) continue;
    if (kFillOverValues * std::abs(value) > -most_negative) return kInfinity;
    ++others;
  }
  return others >= kFewestBesideFill ? least : kInfinity;
}

enum class Kind { compared, settled, undefined, not_finite, wrong_special };

class Sorter {
 public:
  Sorter(const std::vector<double>& truth, Format stored, Format working, bool must_keep_nan)
      : format_(stored),
        largest_(largest_finite(format_)),
        slack_(kRoundingsOfSpecials * std::max(roundoff_of(format_), roundoff_of(working))),
        least_fill_(least_fill(truth)),
        must_keep_nan_(must_keep_nan) {}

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

}  // namespace

std::int64_t columns_of(const Shape& shape) {
  const auto last = std::find_if(shape.rbegin(), shape.rend(), [](std::int64_t extent) { return extent > 1; });
  return last == shape.rend() ? 1 : *last;
}

Target make_target(const Tensor& result, const Tensor& truth, Format working, bool arguments_hold_nan) {
  const std::int64_t size = truth.size();
  const std::int64_t columns = columns_of(truth.shape());
  Target target{.rows = size / columns, .columns = columns, .values = values_of(truth)};
  const std::vector<double> results = values_of(result);
  const Sorter sorter(target.values, format_of(result.dtype()), working, arguments_hold_nan);
  target.compared.resize(size);
  double largest = 0;
  for (std::int64_t i = 0; i < size; ++i) {
    const Kind kind = sorter.kind_of(target.values[i], results[i]);
    if (kind == Kind::not_finite) target.not_finite.push_back(i);
    if (kind == Kind::wrong_special) target.wrong_specials.push_back(i);
    target.undefined += kind == Kind::undefined;
    target.true_nans += std::isnan(target.values[i]);
    target.compared_count += kind == Kind::compared;
    target.compared[i] = kind == Kind::compared;
    if (kind != Kind::compared) target.values[i] = 0;
    largest = std::max(largest, std::abs(target.values[i]));
  }

  if (std::isnormal(largest)) target.unit = power_of_two(exponent_of(largest));
  for (double& value : target.values) value /= target.unit;
  for (std::int64_t row = 0; row < target.rows; ++row)
    target.row_norms.push_back(norm_of(target.row(target.values, row)));
  target.norm = norm_of(target.row_norms);
  return target;
}

std::vector<double> errors_of(const Target& target, const Tensor& tensor) {
  std::vector<double> values = values_of(tensor);
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = target.compared[i] ? values[i] / target.unit - target.values[i] : 0;
  }
  return values;
}

double typical(std::vector<double> values) {
  std::erase_if(values, [](double value) { return value == 0 || !std::isfinite(value); });
  return quantile(std::move(values), 0.5, Interpolation::higher);
}

}  // namespace ulpbench::check
