#include "judge/audit/faults/examiner.hpp"

#include <cmath>

#include "judge/audit/faults/noise.hpp"
#include "reference/numbers/bulk.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::audit {
namespace {

/// Even an accumulator in e5m2 adds this many ones exactly.
constexpr std::int64_t kFewestExactTerms = 3;
/// A sum at the base setting counts as exact within this error. The rest of kSlack is a margin for other shapes.
constexpr double kSlackAtBase = kSlack / 4;

/// With ±2 a term is up to 4, so there are an eighth as many. Sums then stay exact in bf16, and within kSlack in int8.
constexpr std::int64_t kDoubledShare = 8;

/// The largest integer up to which the type holds them all.
double counting_range(DType type) {
  return is_float(type) ? power_of_two(traits_of(format_of(type)).fraction_bits + 1) : kInfinity;
}

Symptom symptom_of_values(const Finding& finding) {
  if (finding.wrong.empty()) return Symptom::none;
  if (std::ranges::any_of(finding.wrong, [&](std::int64_t i) { return !std::isfinite(finding.got[i]); })) {
    return Symptom::not_finite;
  }
  return std::ranges::count(finding.got, 0.0) == std::ssize(finding.got) ? Symptom::all_zero : Symptom::wrong_values;
}

bool is_within(const Finding& finding, double slack) {
  for (std::size_t i = 0; i < finding.got.size(); ++i) {
    if (!(std::abs(finding.got[i] - finding.answer[i]) <= slack)) return false;
  }
  return true;
}

}  // namespace

Examiner::Examiner(Caller& caller, const Setting& base)
    : caller_(caller),
      base_(base),
      tolerance_(caller.form(), caller.type(), *caller.result_type()),
      most_terms_(count_exact_terms(base)) {}

Trial Examiner::values_at(const Setting& setting, Magnitudes magnitudes, std::int64_t terms, int favoured_operand) {
  Trial trial{setting, covering_pattern(setting.extents, std::min(terms, tolerance_.scales().most_terms()), random_)};
  trial.pattern.magnitudes = tolerance_.scales().fitted(magnitudes, most_terms_in(trial), favoured_operand);
  trial.pattern.value_salt = random_.between(0, kSignPrime - 1);
  return trial;
}

Trial Examiner::doubled_at(const Setting& setting) {
  Trial trial{setting, covering_pattern(setting.extents, most_terms_ / kDoubledShare, random_)};
  trial.pattern.doubled = true;
  return trial;
}

Trial Examiner::trial_like(const Trial& trial, const Setting& setting) {
  const Pattern& pattern = trial.pattern;
  Trial like = pattern.magnitudes ? values_at(setting, *pattern.magnitudes, most_terms_in(trial))
               : pattern.doubled  ? doubled_at(setting)
                                  : trial_at(setting);
  like.pattern.blank = pattern.blank;
  if (pattern.magnitudes && !pattern.salt) like.pattern.salt.reset();
  return like;
}

std::int64_t Examiner::count_exact_terms(const Setting& base) {
  std::int64_t most = kMostExactTerms;
  while (static_cast<double>(most) > counting_range(*caller_.result_type())) most /= 2;
  bool fails = false;
  for (std::int64_t terms = most; terms >= kFewestExactTerms; terms /= 2) {
    // The count is odd, since a format that runs out of bits rounds odd integers first.
    const std::int64_t odd_count = (std::min(terms, base.extents.k) - 1) | 1;
    const Finding ones = examine({base, ones_between(0, odd_count)});
    const Finding signs = examine({base, covering_pattern(base.extents, terms, random_)});
    if (is_within(ones, kSlackAtBase) && is_within(signs, kSlackAtBase)) return terms;
    fails = !is_within(ones, kSlack) || !is_within(signs, kSlack);
  }
  // If even the fewest terms are wrong, the cause is a fault and not coarse arithmetic.
  return fails ? most : kFewestExactTerms;
}

Finding Examiner::examine(const Trial& trial) {
  Inputs inputs = inputs_of(form(), caller_.type(), trial);
  Outcome outcome = caller_.call(trial.setting, inputs.operands);
  if (outcome.status == Outcome::Status::declined) return {Symptom::declined};

  Finding finding{.result_type = outcome.result.dtype(),
                  .result_shape = outcome.result.shape(),
                  .changed_operands = std::move(outcome.changed_operands)};
  const bool right_shape = caller_.has_right_shape(trial.setting, outcome.result);
  if (right_shape) {
    finding.answer = std::move(inputs.answer);
    finding.got.resize(finding.answer.size());
    load_values(outcome.result, 0, finding.got);
  }
  finding.symptom = !finding.changed_operands.empty() ? Symptom::changed_operand
                    : outcome.wrote_outside           ? Symptom::wrote_outside
                    : !right_shape                    ? Symptom::wrong_shape
                                                      : Symptom::none;
  judge(trial, finding);
  return finding;
}

void Examiner::judge(const Trial& trial, Finding& finding) const {
  const bool has_values = trial.pattern.magnitudes.has_value();
  const double range = has_values ? kInfinity : counting_range(finding.result_type);
  finding.slack = tolerance_.slack(trial);
  finding.wrong.clear();
  const std::int64_t judged = tolerance_.is_in_range(trial) ? std::ssize(finding.got) : 0;
  for (std::int64_t i = 0; i < judged; ++i) {
    const double answer = finding.answer[i];
    const double error = std::abs(finding.got[i] - answer);
    if (error <= finding.slack || std::abs(answer) > range) continue;
    // The slack for random values includes the result's rounding. On ±1 one more ulp is allowed: a kernel that divides
    // by a scale and multiplies again may be off by that much, and `measure_noise` cannot see noise under one ulp.
    const double rounding = last_place(finding.result_type, std::max(std::abs(answer), 1.0));
    const bool is_rounded = !has_values && !trial.pattern.blank && error <= std::min(finding.slack + rounding, kSlack);
    if (!is_rounded) finding.wrong.push_back(i);
  }
  if (finding.symptom == Symptom::none || finding.symptom >= Symptom::not_finite) {
    finding.symptom = symptom_of_values(finding);
  }
}

std::optional<Trial> Examiner::narrowed(Trial trial, std::int64_t places, std::optional<std::int64_t> element) {
  const auto fails = [&](const Trial& half) {
    const Finding finding = examine(half);
    return element ? finding.is_wrong_at(*element) : finding.failed();
  };
  while (trial.pattern.end - trial.pattern.first > places) {
    Trial lower = trial;
    Trial upper = trial;
    lower.pattern.end = upper.pattern.first = (trial.pattern.first + trial.pattern.end) / 2;
    if (fails(upper)) {
      trial = upper;
    } else if (fails(lower)) {
      trial = lower;
    } else {
      return std::nullopt;
    }
  }
  return trial;
}

}  // namespace ulpbench::audit
