// What honest rounding costs on this data: for the whole output, for each row and for each element.
#pragma once

#include <vector>

#include "bench/check/experiments.hpp"
#include "bench/check/target.hpp"

namespace ulpbench::check {

/// The norm of some errors, in the target's unit.
struct NoiseLevel {
  double norm = 0;
  /// How many errors make it up. The fewer they are, the more it varies by chance.
  double samples = 1;
};

struct Noise {
  NoiseLevel whole;
  std::vector<NoiseLevel> rows;
  /// The standard deviation of each element's error.
  std::vector<double> elements;
  /// The norm of the errors of rounding the true answer once.
  double rounding = 0;
  /// The true answer is nothing but zeros or what is left of terms that cancel, beside other outputs that are not.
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
