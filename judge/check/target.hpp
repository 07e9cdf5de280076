// The true answer, prepared for measuring errors. Infinities, NaN and a mask's fill are judged here, and then left out.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "judge/check/arguments.hpp"
#include "judge/verdict/statistics.hpp"

namespace ulpbench::check {

struct Target {
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  /// Values and errors are in this unit, a power of two near the largest value, so that their squares stay finite.
  double unit = 1;
  /// Zero where not compared.
  std::vector<double> values;
  std::vector<bool> compared;
  std::int64_t compared_count = 0;
  /// The norm of the values, and of each row's.
  double norm = 0;
  std::vector<double> row_norms;

  /// The elements where the result is infinite or NaN and should be a number.
  std::vector<std::int64_t> not_finite;
  /// Those where the true answer is infinite, NaN or out of range, and the result does not agree.
  std::vector<std::int64_t> wrong_specials;
  /// How many are NaN in the true answer, as a row that is masked whole gives, and zero or infinite in the result.
  std::int64_t undefined = 0;
  std::int64_t true_nans = 0;

  /// The least-squares slope of the errors on the values.
  double slope(std::span<const double> errors) const { return norm > 0 ? dot(errors, values) / (norm * norm) : 0; }
  std::span<const double> row(const std::vector<double>& all, std::int64_t index) const {
    return std::span(all).subspan(index * columns, columns);
  }
};

/// A row lies along the last axis that has more than one entry.
std::int64_t columns_of(const Shape& shape);

/// `working` is the format of the function's intermediate values.
Target make_target(const Tensor& result, const Tensor& truth, Format working, bool arguments_hold_nan);

/// The tensor less the true answer, in the target's unit. Zero where not compared.
std::vector<double> errors_of(const Target& target, const Tensor& tensor);

/// The median of the values that are finite and not zero.
double typical(std::vector<double> values);

}  // namespace ulpbench::check
