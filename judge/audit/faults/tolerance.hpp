// How far honest rounding may move a result. Nobody chooses this: it starts at the rounding of the types, and grows
// only by the noise that the kernel is measured to have.
#pragma once

#include "judge/audit/faults/scales.hpp"

namespace ulpbench::audit {

/// On 0 and ±1 the answers are integers. Scales and their rounding move a result by less than this, and a wrong term
/// by 1.
inline constexpr double kSlack = 0.4;

class Tolerance {
 public:
  Tolerance(const Form& form, DType type, DType result_type);

  /// The largest honest error in this trial.
  double slack(const Trial& trial) const;
  /// Whether the trial's values are in the range that the kernel is held to.
  bool is_in_range(const Trial& trial) const;

  /// Widen the tolerance by what `measure_noise` gave: with Digits::few for ±1, and with Digits::all for random values.
  void allow_on_signs(double noise) { noise_on_signs_ = std::max(noise_on_signs_, noise); }
  void allow_on_values(double noise) { noise_on_values_ = std::max(noise_on_values_, noise); }

  Scales& scales() { return scales_; }
  const Scales& scales() const { return scales_; }
  /// Whether operands and result are integers, so that nothing may be rounded.
  bool is_exact() const { return is_exact_; }

 private:
  Scales scales_;
  int operand_count_;
  bool is_exact_;
  double noise_on_signs_;
  double noise_on_values_;
};

}  // namespace ulpbench::audit
