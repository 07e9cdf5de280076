// The further calls of a function and its reference that a verdict may need. Each is made when first asked for.
#pragma once

#include <map>
#include <optional>

#include "judge/check/check.hpp"

namespace ulpbench::check {

/// Null unless the run has this output in the true answer's shape.
const Output* counterpart(const Outputs& run, const Output& truth);

class Experiments {
 public:
  Experiments(Baseline& baseline, const Outputs& outputs, const Calls& calls);

  const Baseline& baseline() const { return baseline_; }
  /// The coarsest of the declared format and the arguments'.
  Precision precision() const { return precision_; }

  /// From the first runs of the reference on moved arguments. For a large output there is only one, unless `in_full`.
  const Sensitivity& sensitivity(const Output& truth, bool in_full);
  /// Runs the reference on moved arguments. Unlike the other calls, this one is not cached.
  Outputs moved_reference(const Move& move) const;
  Outputs reference_on(std::vector<Replacement> arguments) const { return calls_.reference(std::move(arguments)); }

  /// These three are null where the call raised, or lacks the output.
  const Output* function_in_fp32(const Output& truth);
  const Output* reference_in_own_types(const Output& truth);
  /// The function's and the reference's output on nearby arguments, which differ with `repeat`. They are valid until
  /// the next such call.
  std::pair<const Output*, const Output*> nearby(const Output& truth, int repeat, Move::Types types);

 private:
  Baseline& baseline_;
  const Calls& calls_;
  Precision declared_;
  Precision precision_;
  std::optional<Outputs> function_in_fp32_, reference_in_own_types_;
  std::map<std::pair<int, Move::Types>, std::pair<Outputs, Outputs>> nearby_;
};

}  // namespace ulpbench::check
