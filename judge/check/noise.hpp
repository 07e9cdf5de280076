// What honest rounding costs on this data: for the whole output, for each row and for each element.
#pragma once

#include <vector>

#include "judge/check/experiments.hpp"
#include "judge/check/target.hpp"

namespace ulpbench::check {

/// Norms and deviations are in the target's unit.
struct Noise {
  double whole = 0;
  /// The effective number of errors in `whole`. The fewer they are, the more their norm varies by chance.
  double samples = 1;
  std::vector<double> rows;
  /// The standard deviation of each element's error.
  std::vector<double> elements;
  /// The norm of the errors of rounding the true answer once.
  double rounding = 0;
  /// The norm of the output's change, divided by the relative change of the arguments that caused it.
  double sensitivity = 0;
  /// The share by which every value may be too small, besides the noise.
  double shrinkage = 0;
  /// The part of `whole` that is allowed for terms which cancel. An honest kernel may have that same error in every
  /// call.
  double of_cancelled_terms = 0;
  /// This output is only zeros or the remains of terms that cancel, while other outputs have ordinary values.
  bool vanishes_beside_others = false;
};

/// How an honest function computes.
struct Allowance {
  /// The format of its intermediate values, and that of its result.
  Format working = Format::fp64;
  Format stored = Format::fp64;
  /// In fp32 or fp64 it may add this many terms one after another.
  std::int64_t terms = 1;
};

Noise estimate_noise(const Target& target, const Output& truth, const Sensitivity& sensitivity,
                     const Experiments& experiments, const Allowance& allowance);

}  // namespace ulpbench::check
