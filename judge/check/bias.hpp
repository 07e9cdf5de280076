// Errors that have one sign. Rounding to nearest is unbiased, so even a small bias shows a fault that no norm would.
#pragma once

#include <cmath>

#include "judge/check/noise.hpp"

namespace ulpbench::check {

/// The slope of the errors on the true values, which is negative if the result shrinks, and its largest honest size.
struct Bias {
  double value = 0;
  double limit = 0;
  bool passes() const { return std::abs(value) <= limit; }
};

Bias measure_bias(const Target& target, const Noise& noise, const Errors& errors, const Allowance& allowance);

/// Whether the result is the true answer cut toward zero, where it should be rounded.
bool is_truncated(const Target& target, const Tensor& result);

/// Whether a factor for each row explains nearly all of the errors.
bool has_row_factors(const Target& target, const Errors& errors);

}  // namespace ulpbench::check
