#include "judge/function_audit/examiner.hpp"

#include <algorithm>
#include <cmath>

#include "judge/function_audit/symptoms.hpp"
#include "judge/function_audit/values.hpp"
#include "judge/verdict/wording.hpp"

namespace ulpbench::function_audit {
namespace {

/// Factors that change every rounding error, even in bf16, and hardly change the error of a wrong formula.
constexpr double kNearbyFactors[] = {0.983, 0.971, 0.962};
constexpr int kJudgementsOfVaryingBits = 2;
/// A factor or a shift up to this gives values that models often have.
constexpr double kMostModerateChange = 8;

/// Leaves out those that are right in fp32 and only just over a limit. Their rounding errors may repeat: a bias's
/// gradient depends only on the upstream gradient, which nearby values leave as it is.
std::vector<std::string> suspect_outputs(const check::Judgement& judgement) {
  std::vector<std::string> names;
  for (const check::OutputJudgement& output : judgement.outputs) {
    const bool is_rounding =
        std::ranges::count(output.causes, Tag::narrow_type_fails, &Cause::tag) > 0 && !is_gross(output);
    if (output.verdict == Verdict::fault && !is_rounding) names.push_back(output.name);
  }
  return names;
}

/// Whether one of these outputs has the same error on nearby values. A wrong formula has, and lost digits have not.
/// An error that is gone in fp32 is tried on larger values, which stay beyond a clamp or the range of a type.
bool error_repeats(const Trial& trial, const Answers& answers, std::vector<std::string> outputs,
                   bool is_gone_in_fp32 = false) {
  const auto repeats = is_gone_in_fp32 ? is_systematic : errs_alike;
  for (const double factor : kNearbyFactors) {
    if (outputs.empty()) break;
    const std::unique_ptr<Call> near = trial.sample->prepare(present(trial, is_gone_in_fp32 ? 1 / factor : factor));
    const Answers nearby{near->outputs(Call::Run::function), near->outputs(Call::Run::true_answer)};
    std::erase_if(outputs, [&](const std::string& name) { return !repeats(name, answers, nearby); });
  }
  return !outputs.empty();
}

/// Whether right 16-bit code may lose this output's digits in the same way on nearby values. Flash attention's
/// gradients do where the softmax saturates, and a variance in one pass does where a shift cancels.
bool may_lose_digits_repeatably(const Trial& trial, const check::OutputJudgement& output) {
  if (trial.is_tiny || trial.changes.size() != 1) return true;
  const auto [kind, amount] = trial.changes.begin()->second;
  if (std::abs(amount) <= kMostModerateChange) return false;
  if (output.name.starts_with(check::kGradientOf)) return true;
  return kind == Change::Kind::shift && output.honest_rel_error.value_or(1) > kFarOff;
}

check::Outputs truth_on_own_values(Trial trial) {
  trial.changes.clear();
  return trial.sample->prepare(present(trial))->outputs(Call::Run::true_answer);
}

/// As a function does that clamps, or has another epsilon. An error that the reference has in the same types is none.
bool computes_something_else(const Result& result, Call& call) {
  if (result.judgement.metrics.rel_error <= kFarOff) return false;
  std::vector<std::string> suspects = suspect_outputs(result.judgement);
  const bool is_gone_in_fp32 = has_cause(result.judgement, Tag::narrow_type_fails);
  for (const check::OutputJudgement& output : result.judgement.outputs) {
    if (is_gone_in_fp32 && may_lose_digits_repeatably(result.trial, output)) std::erase(suspects, output.name);
  }
  if (suspects.empty()) return false;
  const check::Outputs usual = truth_on_own_values(result.trial);
  const Answers answers{call.outputs(Call::Run::function), call.outputs(Call::Run::true_answer)};
  const Answers of_reference{call.outputs(Call::Run::reference_in_own_types), answers.truth};
  std::erase_if(suspects, [&](const std::string& name) {
    return !is_far_off(name, answers, usual) || errs_alike(name, answers, of_reference);
  });
  return error_repeats(result.trial, answers, std::move(suspects), is_gone_in_fp32);
}

Symptom symptom_on_own_values(const Result& result, Call& call) {
  if (has_cause(result.judgement, Tag::not_finite)) return Symptom::not_finite;
  if (!result.trial.is_tiny || !has_only_errors_of_floats(result.judgement)) return Symptom::wrong_values;
  const Answers answers{call.outputs(Call::Run::function), call.outputs(Call::Run::true_answer)};
  return error_repeats(result.trial, answers, suspect_outputs(result.judgement)) ? Symptom::wrong_values
                                                                                 : Symptom::lost_digits;
}

/// Whether empty arrays leave nothing to compute, as in a sum of no terms, or a weight's gradient from no rows.
bool computes_nothing(const Trial& trial, Call& call) {
  const std::vector<Argument>& arguments = trial.sample->arguments();
  const auto empty = std::ranges::count_if(arguments, [](const Argument& one) { return one.values.size() == 0; });
  if (empty == 0) return false;
  const auto is_zero = [](const check::Output& output) {
    return std::ranges::count(values_of(output.values), 0.0) == output.values.size();
  };
  return empty == std::ssize(arguments) || std::ranges::all_of(call.outputs(Call::Run::true_answer), is_zero);
}

}  // namespace

Result Examiner::examine(const Trial& trial, bool repeat) {
  try {
    const std::unique_ptr<Call> call = trial.sample->prepare(present(trial));
    Result result = judge(trial, *call);
    if (!repeat || result.symptom != Symptom::none) return result;
    const bool same = have_same_bits(call->outputs(Call::Run::function), call->outputs(Call::Run::function));
    bits_repeat_ = same && bits_repeat_.value_or(true);
    for (int again = 0; !same && again < kJudgementsOfVaryingBits && !result.failed(); ++again) {
      result = judge(trial, *call);
    }
    return result;
  } catch (const NoAnswer& error) {
    return {trial, Symptom::no_answer, {}, error.what()};
  } catch (const Declined& error) {
    return {trial, Symptom::declined, {}, error.what()};
  } catch (const Crashed& error) {
    return {trial, Symptom::crash, {}, error.what()};
  }
}

Result Examiner::judge(const Trial& trial, Call& call) {
  Call::Judged judged = call.judge();
  Result result{trial, Symptom::none, std::move(judged.judgement)};
  written_.insert(judged.written.begin(), judged.written.end());
  std::erase_if(judged.written, [&](const std::string& name) {
    return !std::ranges::find(trial.sample->arguments(), name, &Argument::name)->is_read_only;
  });
  if (!judged.written_around.empty()) {
    result.symptom = Symptom::wrote_outside;
    result.message = "it writes to the memory around " + joined(judged.written_around);
  } else if (!judged.written.empty()) {
    result.symptom = Symptom::wrote_read_only;
    result.message = "it writes to " + joined(judged.written) + ", against read_only";
  } else if (result.judgement.verdict == Verdict::inconclusive) {
    const auto is_empty = [](const check::Output& output) { return output.values.size() == 0; };
    // At a size of 0, the right shapes are all that can be asked.
    result.is_empty = std::ranges::all_of(call.outputs(Call::Run::true_answer), is_empty);
    if (!result.is_empty) result.symptom = Symptom::unjudged;
  } else if (result.judgement.verdict == Verdict::fault && !trial.changes.empty()) {
    result.symptom = symptom_on_changed_values(result, call);
  } else if (result.judgement.verdict == Verdict::fault) {
    result.symptom = symptom_on_own_values(result, call);
  } else {
    result.is_empty = computes_nothing(trial, call);
  }
  return result;
}

Symptom Examiner::symptom_on_changed_values(Result& result, Call& call) const {
  const auto has = [&](Tag tag) { return has_cause(result.judgement, tag); };
  if (has(Tag::wrong_shape) || has(Tag::wrong_outputs)) return Symptom::wrong_values;
  const check::Outputs truth = call.outputs(Call::Run::true_answer);
  // Where the true answer overflows or turns into NaN, the change has left the function's domain.
  const std::int64_t nan = count_nan(truth);
  if (has(Tag::lost_special_value) || (nan > 0 && nan > count_nan(truth_on_own_values(result.trial)))) {
    return Symptom::unjudged;
  }
  if (has(Tag::not_finite)) {
    const bool is_avoidable =
        is_finite_where_it_failed(result.judgement, call.outputs(Call::Run::reference_in_own_types), truth);
    return is_avoidable ? Symptom::not_finite : Symptom::lost_digits;
  }
  if (declares_format_ || !computes_something_else(result, call)) {
    return Symptom::lost_digits;
  }
  result.message = "the error is the same on nearby values, so it is no loss of digits";
  return Symptom::wrong_values;
}

}  // namespace ulpbench::function_audit
