// The words of a verdict on floats: which pattern the errors have, what was measured, and what to do.
#pragma once

#include <string>
#include <vector>

#include "judge/check/bias.hpp"
#include "judge/check/sizes.hpp"

namespace ulpbench::check {

struct Wording {
  const Tensor& result;
  const Output& truth;
  const Target& target;
  Experiments& experiments;
};

/// `location_of`, in the whole output if the judge has only an excerpt.
std::string location_in(const Output& truth, const Places& places);

void add_fault(OutputJudgement& judgement, Cause cause, const std::string& where);
/// The verdict becomes inconclusive, unless it is a fault.
void give_up(OutputJudgement& judgement, Cause cause);

/// Adds the faults of infinities and NaN, and gives up if there is no number in the true answer.
void add_special_values(const Wording& wording, OutputJudgement& judgement);
void add_measurements(const Wording& wording, const Noise& noise, const Sizes& sizes, const Bias& bias,
                      const Allowance& allowance, OutputJudgement& judgement);

/// For errors beyond their limits. `allowed` is the norm that would pass.
Cause cause_of(const Wording& wording, const Errors& errors, const Sizes& sizes, double allowed,
               const Allowance& allowance);
/// For errors that repeat on nearby arguments.
Cause systematic_cause(const Wording& wording, const Errors& errors, const Sizes& sizes);
Cause one_factor(double bias);
Cause truncated_result(Format stored);
Cause narrow_type_fails(const Wording& wording, const Sizes& sizes, Format working);
Cause narrow_intermediates(Format working);

}  // namespace ulpbench::check
