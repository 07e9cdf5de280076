// What one failed call shows by itself, in words. Nothing here calls the kernel.
#include <fmt/format.h>

#include <cmath>
#include <set>

#include "judge/audit/faults/diagnosis.hpp"

namespace ulpbench::audit {
namespace {

std::string describe_range(std::string_view one, std::string_view many, const std::set<std::int64_t>& places) {
  if (places.size() == 1) return fmt::format("{} {}", one, *places.begin());
  return fmt::format("{} {} to {}", many, *places.begin(), *places.rbegin());
}

}  // namespace

int digits_to_tell_apart(double value, double other) {
  constexpr int kUsualDigits = 4;
  const double lost = std::log10(std::abs(other / (value - other)));
  return std::isfinite(lost) ? std::max(static_cast<int>(lost) + 3, kUsualDigits) : kUsualDigits;
}

std::string describe_region(const Form& form, const Extents& extents, const Finding& finding) {
  if (finding.wrong.size() == finding.got.size()) return finding.got.size() == 1 ? "the only element" : "every element";
  std::set<std::int64_t> matrices;
  std::set<std::int64_t> rows;
  std::set<std::int64_t> columns;
  for (const std::int64_t element : finding.wrong) {
    matrices.insert(element / extents.n / extents.m);
    rows.insert(element / extents.n % extents.m);
    columns.insert(element % extents.n);
  }
  std::vector<std::string> bounds;
  std::int64_t enclosed = 1;
  const auto bound = [&](std::string_view one, std::string_view many, const auto& places, std::int64_t extent) {
    if (places.empty()) return;
    const std::int64_t span = *places.rbegin() - *places.begin() + 1;
    enclosed *= span;
    if (span < extent) bounds.push_back(describe_range(one, many, places));
  };
  bound("matrix", "matrices", matrices, extents.matrices());
  bound("row", "rows", rows, extents.m);
  if (form.multiplies()) bound("column", "columns", columns, extents.n);
  std::string box = fmt::format("{}", fmt::join(bounds, ", "));
  if (enclosed == std::ssize(finding.wrong)) return box;
  return fmt::format("{} of {} elements{}", finding.wrong.size(), finding.got.size(),
                     box.empty() ? "" : " (within " + box + ")");
}

Diagnosis first_impression(const Form& form, const Trial& trial, const Finding& finding) {
  Diagnosis diagnosis{.tag = "unexplained", .trial = trial, .symptom = finding.symptom};
  const Extents& extents = trial.setting.extents;
  if (finding.symptom == Symptom::changed_operand) {
    std::vector<std::string_view> names;
    names.reserve(finding.changed_operands.size());
    for (const int operand : finding.changed_operands) names.push_back(form.operands[operand].prose);
    diagnosis.tag = "changed-operand";
    diagnosis.detail = fmt::format("the call wrote to {}, or to the memory beside it", fmt::join(names, " and "));
  } else if (finding.symptom == Symptom::wrote_outside) {
    diagnosis.tag = "isolated-elements";
    diagnosis.detail = "the call wrote to the memory beside its result";
  } else if (finding.symptom == Symptom::wrong_shape) {
    const Shape shape = form.result_shape(extents);
    if (std::ranges::is_permutation(shape, finding.result_shape)) diagnosis.tag = "transposed-result";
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
                                   describe_region(form, extents, finding), got, digits, diagnosis.answer, digits);
  }
  return diagnosis;
}

}  // namespace ulpbench::audit
