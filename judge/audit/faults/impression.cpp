// What one failed call shows by itself, in words. Nothing here calls the kernel.
#include <fmt/format.h>

#include <cmath>

#include "judge/audit/faults/diagnosis.hpp"

namespace ulpbench::audit {

Diagnosis first_impression(const Form& form, const Trial& trial, const Finding& finding) {
  Diagnosis diagnosis{.trial = trial, .symptom = finding.symptom};
  if (finding.symptom == Symptom::changed_operand) {
    std::vector<std::string_view> names;
    names.reserve(finding.changed_operands.size());
    for (const int operand : finding.changed_operands) names.push_back(form.operands[operand].prose);
    diagnosis.tag = Tag::changed_operand;
    diagnosis.detail = fmt::format("the call wrote to {}, or to the memory beside it", fmt::join(names, " and "));
  } else if (finding.symptom == Symptom::wrote_outside) {
    diagnosis.tag = Tag::isolated_elements;
    diagnosis.detail = "the call wrote to the memory beside its result";
  } else if (finding.symptom == Symptom::wrong_shape) {
    const Shape shape = form.result_shape(trial.setting.extents);
    if (std::ranges::is_permutation(shape, finding.result_shape)) diagnosis.tag = Tag::transposed_result;
    diagnosis.detail =
        fmt::format("the result's shape is {}, and not {}", to_string(finding.result_shape), to_string(shape));
  } else {
    diagnosis.element = finding.wrong.front();
    diagnosis.answer = finding.answer[diagnosis.element];
    const double got = finding.got[diagnosis.element];
    const double error = std::abs(got - diagnosis.answer);
    if (trial.pattern.magnitudes || error <= kSlack) diagnosis.slack = finding.slack;
    const int digits = digits_to_tell_apart(got, diagnosis.answer);
    diagnosis.detail = fmt::format("the result is wrong in {}: the first is {:.{}g} in place of {:.{}g}",
                                   finding.location(), got, digits, diagnosis.answer, digits);
  }
  return diagnosis;
}

}  // namespace ulpbench::audit
