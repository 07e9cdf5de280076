// Pairs each output with the reference's, has it judged, and sums up. check.hpp gives the method.
#include "judge/check/check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "judge/check/answers.hpp"
#include "judge/check/causes.hpp"
#include "judge/check/reruns.hpp"
#include "judge/verdict/wording.hpp"
#include "reference/numbers/format.hpp"
#include "reference/numbers/host_memory.hpp"

namespace ulpbench::check {
namespace {

/// An argument is held as given, as a copy, and in fp64.
constexpr double kBytesOfArgument = 16;
/// An output is held as the function's, in fp32, and in fp64 as the true answer, a moved run and its sensitivity.
constexpr double kBytesOfOutput = 32;

const Output* find(const Outputs& outputs, const std::string& name) {
  const auto found = std::ranges::find(outputs, name, &Output::name);
  return found == outputs.end() ? nullptr : &*found;
}

OutputJudgement unusable(Cause cause) {
  return {.verdict = Verdict::fault, .causes = {std::move(cause)}, .metrics = {.rel_error = kInfinity}};
}

bool holds_fractions(const Tensor& tensor) {
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    if (tensor.at(i) != std::floor(tensor.at(i))) return true;
  }
  return false;
}

std::string names_of(const Outputs& outputs) {
  std::vector<std::string> names;
  for (const Output& output : outputs) names.push_back(output.name);
  return names.empty() ? "nothing" : joined(names);
}

OutputJudgement mismatch(const Outputs& outputs, const Outputs& truth) {
  return unusable({Tag::wrong_outputs,
                   fmt::format("the function gives {}, and the reference {}", names_of(outputs), names_of(truth)),
                   "Let both return the same outputs in the same form."});
}

OutputJudgement judge_output(const Output& result, const Output& truth, Experiments& experiments) {
  const Tensor& values = result.values;
  if (values.shape() != truth.values.shape()) {
    return unusable(
        {Tag::wrong_shape, fmt::format("its shape is {}, and the reference's is {}", to_string(values.shape()),
                                       to_string(truth.excerpt ? truth.excerpt->whole : truth.values.shape()))});
  }
  if (values.size() == 0) return {};
  if (is_float(values.dtype()) && is_float(truth.values.dtype())) return judge_floats(result, truth, experiments);
  if (!is_float(values.dtype()) && holds_fractions(truth.values)) {
    return unusable({Tag::wrong_type,
                     fmt::format("it is {}, and the reference gives fractions", name_of(values.dtype())),
                     "If the function quantises, let the reference round too."});
  }
  return judge_integers(result, truth, experiments);
}

void add_notes_on_types(const Baseline& baseline, const Output& truth, const Tensor& result,
                        std::vector<std::string>& notes) {
  const DType true_type = truth.values.dtype();
  if (!is_float(true_type) || baseline.arguments.arrays().empty()) return;
  if (true_type != DType::fp64) {
    notes.push_back(fmt::format("The reference gives {} as {}, so the true answer is only that precise.", truth.name,
                                name_of(true_type)));
  }
  const Format stored = format_of(result.dtype());
  if (is_coarser(stored, format_of(true_type)) && is_coarser(stored, baseline.arguments.format())) {
    notes.push_back(
        fmt::format("The function gives {} as {}, which is coarser than its arguments. It is judged as such.",
                    truth.name, name_of(result.dtype())));
  }
}

std::string note_on_excerpt(const Output& truth) {
  return fmt::format(
      "All {} elements of {} were compared on the device. The figures and places are those of {} of them: the rows "
      "that are furthest off, and others from all over it.",
      truth.whole_size(), truth.name, truth.values.size());
}

Verdict graver(Verdict one, Verdict other) {
  for (const Verdict verdict : {Verdict::fault, Verdict::inconclusive, Verdict::arithmetic}) {
    if (one == verdict || other == verdict) return verdict;
  }
  return Verdict::exact;
}

void add_output(Judgement& judgement, const std::string& name, OutputJudgement output) {
  ErrorMetrics& all = judgement.metrics;
  const ErrorMetrics& one = output.metrics;
  all.rel_error = std::max(all.rel_error, one.rel_error);
  all.max_abs_error = std::max(all.max_abs_error, one.max_abs_error);
  all.max_ulp_error = std::max(all.max_ulp_error, one.max_ulp_error);
  all.mean_ulp_error = std::max(all.mean_ulp_error, one.mean_ulp_error);
  if (std::abs(one.bias) > std::abs(all.bias)) all.bias = one.bias;
  all.nonfinite += one.nonfinite;
  all.checked_elements += one.checked_elements;

  judgement.verdict = graver(judgement.verdict, output.verdict);
  output.name = name;
  judgement.outputs.push_back(std::move(output));
}

}  // namespace

void require_memory(double argument_elements, double output_elements) {
  require_host_memory(kBytesOfArgument * argument_elements + kBytesOfOutput * output_elements, "args: the check");
}

Judgement judge(Baseline& baseline, const Outputs& outputs, const Calls& calls) {
  Experiments experiments(baseline, outputs, calls);
  Judgement judgement{.notes = baseline.notes};
  for (const Output& truth : baseline.truth) {
    if (calls.progress) calls.progress(static_cast<double>(judgement.outputs.size()) / std::ssize(baseline.truth));
    const Output* result = find(outputs, truth.name);
    add_output(judgement, truth.name,
               result != nullptr ? judge_output(*result, truth, experiments) : mismatch(outputs, baseline.truth));
    if (truth.excerpt) judgement.notes.push_back(note_on_excerpt(truth));
    if (result != nullptr) add_notes_on_types(baseline, truth, result->values, judgement.notes);
  }
  find_causes_by_reruns(judgement, outputs, calls, [&](const Output& again) {
    return is_honest(judge_output(again, *find(baseline.truth, again.name), experiments).verdict);
  });
  // Where an output is missing, its fault already lists the extra ones.
  const auto is_given = [&](const Output& truth) { return find(outputs, truth.name) != nullptr; };
  const auto extra =
      std::ranges::find_if(outputs, [&](const Output& output) { return find(baseline.truth, output.name) == nullptr; });
  if (extra != outputs.end() && std::ranges::all_of(baseline.truth, is_given)) {
    add_output(judgement, extra->name, mismatch(outputs, baseline.truth));
  }
  if (passes(judgement) && (judgement.metrics.checked_elements == 0 || baseline.does_nothing)) {
    judgement.verdict = Verdict::inconclusive;
    give_up(judgement.outputs.front(),
            {Tag::nothing_compared,
             baseline.does_nothing ? "the reference returns nothing and changes no argument"
                                   : "the reference gives no finite number within the range of the result's type",
             "Let the reference return its result, and choose arguments on which that holds numbers."});
  }
  return judgement;
}

}  // namespace ulpbench::check
