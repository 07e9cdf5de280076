// What honest rounding costs on this data: for the whole output, for each row and for each element.
#pragma once

#include <map>
#include <vector>

#include "judge/check/errors.hpp"
#include "judge/check/experiments.hpp"

namespace ulpbench::check {

class NoiseModel;

/// Norms and deviations are in the target's unit.
struct Noise {
  double whole = 0;
  std::vector<double> rows;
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

  /// What an element's noise is made of: its rounding to `stored`, and these factors on its change, its value and its
  /// error in fp32.
  const NoiseModel* model = nullptr;
  Format stored = Format::fp64;
  double of_change = 0, of_value = 0, of_fp32_run = 0;
  /// The norm of that noise, and the least that each row's elements get.
  double norm_of_elements = 0;
  std::vector<double> least_in_rows;

  /// The standard deviation of each element's error, given the true `values`. Returns the sum of the fourth powers of
  /// the elements' shares in the noise, whose inverse over the whole output is the effective number of errors.
  double load(const Segment& segment, const Buffer& values, Buffer& deviations) const;
};

/// How an honest function computes.
struct Allowance {
  /// The format of its intermediate values, and that of its result.
  Format working = Format::fp64;
  Format stored = Format::fp64;
  /// In fp32 or fp64 it may add this many terms one after another.
  std::int64_t terms = 1;
};

/// The runs of the reference, summed up by rows. It refers to its arguments, and each Noise refers to it.
class NoiseModel {
 public:
  NoiseModel(const Target& target, const Output& truth, const Sensitivity& sensitivity, const Experiments& experiments);

  Noise estimate(const Allowance& allowance);

 private:
  friend Noise;

  void load(const Segment& segment, Buffer& changes, Buffer& fp32_errors) const;
  const std::vector<double>& squared_roundings(Format stored);
  double weight_of_fp32_run(const Allowance& allowance) const;
  double relative_error_of_any_value(const Allowance& allowance) const;
  void raise_small_rows(Noise& noise, const Allowance& allowance) const;
  void raise_if_vanished(Noise& noise, double relative) const;
  double size_of_larger_outputs() const;
  double size_of_other_outputs(bool with_such_rows) const;

  const Target& target_;
  const Output& truth_;
  const Baseline& baseline_;
  const Sensitivity& sensitivity_;
  const Output* in_fp32_ = nullptr;
  /// Turns how far an element moved into its change: its value times its condition number.
  double per_move_ = 0;
  /// For each row: the norms of the changes and of the errors in fp32, and the largest of those errors.
  std::vector<double> changes_, fp32_errors_, worst_in_fp32_;
  std::map<Format, std::vector<double>> squared_roundings_;
};

}  // namespace ulpbench::check
