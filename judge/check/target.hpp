// The true answer, prepared for measuring errors. Infinities, NaN and a mask's fill are judged here, and then left out.
#pragma once

#include <cstdint>
#include <vector>

#include "judge/check/arguments.hpp"
#include "judge/check/segments.hpp"
#include "judge/verdict/statistics.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::check {

struct Target : Grid {
  const Tensor* truth = nullptr;
  /// Values and errors are in this unit, a power of two near the largest value, so that their squares stay finite.
  double unit = 1;
  /// A byte for each element, which is 1 where it is not compared.
  Tensor left_out;
  std::int64_t compared_count = 0;
  /// How many more elements the whole has, if this is an excerpt. Its worst were picked from among those too.
  std::int64_t left_on_device = 0;
  /// An excerpt's weights. Otherwise empty.
  std::span<const double> row_weights;
  /// The norm of the values, and of each row's.
  double norm = 0;
  std::vector<double> row_norms;

  /// The elements where the result is infinite or NaN and should be a number.
  Places not_finite;
  /// Those where the true answer is infinite, NaN or out of range, and the result does not agree.
  Places wrong_specials;
  /// How many are NaN in the true answer, as a row that is masked whole gives, and zero or infinite in the result.
  std::int64_t undefined = 0;
  std::int64_t true_nans = 0;

  /// The result equals the true answer in every element, also in those that are left out.
  bool is_met_exactly = false;

  /// The true values, and `run` less `other`. Both are in the unit, and zero where not compared.
  void load(const Segment& segment, Buffer& values) const;
  void load_difference(const Tensor& run, const Tensor& other, const Segment& segment, Buffer& difference) const;
  const std::uint8_t* left_out_of(const Segment& segment) const {
    return left_out.as<std::uint8_t>().data() + segment.first;
  }
};

/// `ulp_at` for values in a target's unit, in a form that runs on vectors.
class Spacing {
 public:
  Spacing(Format format, double unit) : least_(smallest_normal(format) / unit), per_power_(2 * roundoff_of(format)) {}

  double at(double value) const {
    const double power = std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) & 0x7ff0000000000000U);
    return (power > least_ ? power : least_) * per_power_;
  }

 private:
  double least_;
  double per_power_;
};

inline double square(double value) { return value * value; }
/// An error of zero is zero units, also where the unit is zero.
inline double in_units(double error, double unit) { return error == 0 ? 0 : error / unit; }

/// A row lies along the last axis that has more than one entry.
std::int64_t columns_of(const Shape& shape);

/// `working` is the format of the function's intermediate values.
Target make_target(const Tensor& result, const Tensor& truth, Format working, bool arguments_hold_nan);

/// The median of the values that are finite and not zero.
double typical(std::vector<double> values);

}  // namespace ulpbench::check
