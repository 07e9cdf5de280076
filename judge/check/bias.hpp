// Errors that have one sign. Rounding to nearest is unbiased, so even a small bias shows a fault that no norm would.
#pragma once

#include <cmath>
#include <vector>

#include "judge/check/noise.hpp"

namespace ulpbench::check {

/// The slope of the errors on the true values, which is negative if the result shrinks, and its largest honest size.
struct Bias {
  double value = 0;
  double limit = 0;
  bool passes() const { return std::abs(value) <= limit; }
};

Bias measure_bias(const Target& target, const Noise& noise, const std::vector<double>& errors,
                  const Allowance& allowance);

/// Whether the result is the true answer cut toward zero, where it should be rounded.
bool is_truncated(const Target& target, const std::vector<double>& errors, Format stored);

/// The norm of the errors that remain after fitting one factor to each row, or else one to the whole output.
double error_without_factors(const Target& target, const std::vector<double>& errors, bool one_for_each_row);
/// Whether a factor for each row explains nearly all of the errors.
bool has_row_factors(const Target& target, const std::vector<double>& errors);

}  // namespace ulpbench::check
