#include "judge/audit/faults/search.hpp"

#include <cmath>
#include <utility>

#include "judge/audit/faults/rounding.hpp"
#include "judge/audit/faults/shapes.hpp"
#include "judge/audit/faults/shrink.hpp"
#include "judge/audit/faults/values.hpp"

namespace ulpbench::audit {
namespace {

/// How often, in percent, a trial is of each kind. Repeating a shape with other values shows stale state.
constexpr int kPercentRepeated = 8;
constexpr int kPercentNearFault = 35;
constexpr int kPercentDoubled = 10;
constexpr int kPercentValues = 12;

/// A result of few elements cannot cover a long K with kMostExactTerms in each. Half of such trials get this many
/// terms. Random signs mostly keep those sums exact in bf16, but not always, so a failure counts only if a short range
/// fails too.
constexpr std::int64_t kDenseTerms = 4096;
constexpr std::int64_t kMostDenseValues = 1 << 17;
constexpr int kMostFalseAlarms = 4;

/// With so few elements, the wrong terms may cancel in all of them.
constexpr std::int64_t kTooFewElements = 8;
/// With so few elements a random value may also be nearly right by luck, so shrinking tries this many.
constexpr int kTriesOfValues = 4;

/// Shrinking stops when only so many calls are left, which the diagnosis of the smallest failure needs.
constexpr std::int64_t kCallsForDiagnosis = 40;

bool is_smaller(const Setting& setting, const Setting& other) {
  return setting.extents.products() < other.extents.products();
}

/// Whether every term is counted the same number of times, which cannot be told from a factor.
bool is_whole_multiple(const Finding& finding) {
  if (finding.wrong.empty()) return false;
  const double factor = std::round(finding.got[finding.wrong[0]] / finding.answer[finding.wrong[0]]);
  return std::ranges::equal(finding.got, finding.answer,
                            [&](double got, double answer) { return std::abs(got - factor * answer) <= kSlack; });
}

bool is_same_fault(const Diagnosis& one, const Diagnosis& other) {
  return one.tag == other.tag && one.is_intermittent() == other.is_intermittent();
}

}  // namespace

TrialSearch::TrialSearch(Caller& caller, const Domain& domain, bool stop_at_fault)
    : examiner_(caller, domain.base), domain_(domain), stop_at_fault_(stop_at_fault) {}

void TrialSearch::seed(std::uint64_t seed) {
  random_ = Random(seed);
  examiner_.reseed(mix_bits(seed));
}

Trial TrialSearch::latest_at(const Setting& setting) {
  return latest_ && latest_->setting == setting ? *latest_ : examiner_.trial_at(setting);
}

Setting TrialSearch::next_setting() {
  if (latest_ && random_.percent(kPercentRepeated)) return latest_->setting;
  if (cases_.empty() || !random_.percent(kPercentNearFault)) {
    return draw_setting(examiner_.form(), domain_, drawn_++, random_);
  }
  const std::vector<Setting>& failing = cases_[random_.between(0, std::ssize(cases_) - 1)].failing;
  return draw_neighbour(examiner_.form(), domain_, failing[random_.between(0, std::ssize(failing) - 1)], random_);
}

Trial TrialSearch::next_trial() {
  const Setting setting = next_setting();
  if (has_values(examiner_.caller()) && random_.percent(kPercentValues)) return draw_values(examiner_, setting);
  const Trial trial = examiner_.trial_at(setting);
  const bool doubles = abilities_.keeps_halves && examiner_.most_terms() == kMostExactTerms &&
                       trial.pattern.stride == 1 && random_.percent(kPercentDoubled);
  return doubles ? examiner_.doubled_at(setting) : trial;
}

void TrialSearch::run(std::int64_t trials) {
  for (std::int64_t i = 0; i < trials; ++i) {
    examiner_.caller().begin_stage("trying shapes");
    const Trial trial = next_trial();
    const Extents& extents = trial.setting.extents;
    if (abilities_.wide_accumulator && false_alarms_ < kMostFalseAlarms && trial.pattern.stride > 1 &&
        !trial.pattern.magnitudes && !trial.pattern.doubled &&
        extents.matrices() * (extents.m + extents.n) * extents.k <= kMostDenseValues && random_.percent(50)) {
      attempt_dense(trial.setting);
    } else {
      attempt(trial);
    }
  }
}

void TrialSearch::attempt_scales(const Setting& setting, const Largest& largest) {
  if (!has_values(examiner_.caller())) return;
  Scales& scales = examiner_.tolerance().scales();
  scales.narrow_to(largest);
  const HeldRange held = scales.held();
  for (const Trial& trial : trials_at_every_scale(examiner_, setting)) {
    examiner_.caller().begin_stage("trying values");
    attempt(trial);
    if (scales.held() != held) return attempt_scales(setting, largest);  // The ends of the range have moved.
  }
}

void TrialSearch::attempt_long_sum(const Setting& setting) {
  if (has_values(examiner_.caller())) attempt(longest_sum_at(examiner_, setting));
}

void TrialSearch::attempt_dense(const Setting& setting) {
  const Trial dense{setting, covering_pattern(setting.extents, kDenseTerms, random_)};
  const Finding finding = examiner_.examine(dense);
  if (finding.symptom == Symptom::none) {
    passing_.push_back(setting);
    shapes_.insert(setting.extents);
  }
  if (!finding.failed()) return;
  if (const std::optional<Trial> narrow = examiner_.narrowed(dense, examiner_.most_terms())) {
    attempt(*narrow);
  } else {
    ++false_alarms_;
  }
}

bool TrialSearch::attempt(const Trial& trial) {
  const std::optional<Trial> earlier = std::exchange(latest_, trial);
  Finding finding = examiner_.examine(trial);
  if (finding.symptom == Symptom::declined) {
    latest_ = earlier;
    return false;
  }
  if (finding.failed() && trial.pattern.magnitudes) {
    // If the same setting also fails on ±1, that failure is diagnosed instead, since its wrong terms can be counted.
    Trial signs = trial;
    signs.pattern.magnitudes.reset();
    if (most_terms_in(signs) > examiner_.most_terms()) signs = examiner_.trial_at(trial.setting);
    const std::size_t passed = passing_.size();
    if (attempt(signs) && passing_.size() == passed) return true;
  }
  if (may_be_rounding(trial, finding) && !leads_.contains(likeness_of(trial, finding))) {
    examiner_.caller().begin_stage("measuring the rounding");
    finding = allow_for_rounding(examiner_, trial, std::move(finding));
  }
  shapes_.insert(trial.setting.extents);
  if (finding.failed()) {
    follow(trial, finding, earlier);
  } else if (tolerance().is_in_range(trial)) {
    passing_.push_back(trial.setting);
    note_error(trial, finding);
  }
  return true;
}

TrialSearch::Likeness TrialSearch::likeness_of(const Trial& trial, const Finding& finding) const {
  return {finding.symptom, trial.setting.storage != domain_.base.storage, trial.pattern.magnitudes.has_value(),
          may_be_rounding(trial, finding)};
}

void TrialSearch::note_error(const Trial& trial, const Finding& finding) {
  if (!trial.pattern.magnitudes || trial.setting.extents.results() < kTooFewElements) return;
  const double size = norm_of(finding.answer);
  const double relative = size > 0 ? norm_of(difference(finding.got, finding.answer)) / size : 0;
  if (relative > largest_error_.value_or(LargestError{}).relative) largest_error_ = {relative, trial.setting.extents};
}

/// A diagnosis takes dozens of calls, so it goes only to the 1st, 2nd, 4th, ... failure that looks alike, and to one
/// at a smaller shape. The others count toward the fault that the latest diagnosis found.
void TrialSearch::follow(const Trial& trial, const Finding& finding, const std::optional<Trial>& earlier) {
  Lead& lead = leads_[likeness_of(trial, finding)];
  if (std::has_single_bit(++lead.failures) || is_smaller(trial.setting, cases_[lead.fault].diagnosis.trial.setting)) {
    lead.fault = open_case(trial, finding, earlier);
    if (stop_at_fault_) throw Ended();
  } else {
    cases_[lead.fault].failing.push_back(trial.setting);
  }
}

std::size_t TrialSearch::open_case(const Trial& trial, const Finding& finding, const std::optional<Trial>& earlier) {
  examiner_.caller().begin_stage("diagnosing a fault");
  // If the audit ends during the diagnosis, the first fault must still be reported.
  const bool first = cases_.empty();
  if (first) {
    cases_.push_back({first_impression(examiner_.form(), trial, finding), {trial.setting}});
    examiner_.caller().count_faults(1);
  }
  const Diagnosis diagnosis = diagnose(examiner_, trial, finding, earlier, domain_.base);
  if (first) cases_.clear();

  auto known = std::ranges::find_if(cases_, [&](const Case& c) { return is_same_fault(c.diagnosis, diagnosis); });
  // Where K is one block, a block that is added twice looks like a factor.
  if (known == cases_.end() && diagnosis.tag == Tag::scaled) {
    known = std::ranges::find(cases_, Tag::repeated_terms, [](const Case& c) { return c.diagnosis.tag; });
  }
  const auto fault = static_cast<std::size_t>(known - cases_.begin());
  const bool is_new = known == cases_.end();
  if (is_new) cases_.push_back({diagnosis});
  examiner_.caller().count_faults(static_cast<int>(cases_.size()));
  cases_[fault].failing.push_back(trial.setting);
  const Diagnosis& smallest = cases_[fault].diagnosis;
  if (is_new || (smallest.tag == diagnosis.tag && is_smaller(trial.setting, smallest.trial.setting))) {
    cases_[fault].diagnosis = diagnosis;
    cases_[fault].is_finished = false;
    // An intermittent fault, or one that needs an earlier call, is not shrunk: one passing call would prove nothing.
    if (!diagnosis.is_intermittent() && diagnosis.tag != Tag::stale_state) shrink_case(fault, trial, finding.symptom);
    cases_[fault].is_finished = examiner_.caller().calls_left() >= kCallsForDiagnosis;
  }
  return fault;
}

void TrialSearch::shrink_case(std::size_t fault, const Trial& trial, Symptom symptom) {
  examiner_.caller().begin_stage("shrinking a fault");
  std::vector<std::pair<Trial, Finding>> steps;
  const bool repeats_terms = cases_[fault].diagnosis.tag == Tag::repeated_terms;
  shrink(examiner_.form(), domain_, trial.setting, [&](const Setting& setting) {
    const int tries = setting.extents.results() >= kTooFewElements ? 1 : trial.pattern.magnitudes ? kTriesOfValues : 2;
    for (int again = 0; again < tries && examiner_.caller().calls_left() >= kCallsForDiagnosis; ++again) {
      Trial smaller = examiner_.trial_like(trial, setting);
      if (again > 0) smaller.pattern.salt.reset();
      Finding finding = examiner_.examine(smaller);
      if (finding.symptom == Symptom::declined) break;
      if (finding.symptom != symptom || (repeats_terms && is_whole_multiple(finding))) continue;
      steps.emplace_back(smaller, std::move(finding));
      return true;
    }
    return false;
  });

  // At a tiny shape two faults can look alike, so step back until the diagnosis is the same.
  constexpr int kMostStepsBack = 3;
  for (int back = 0; back < kMostStepsBack && !steps.empty(); ++back, steps.pop_back()) {
    const Diagnosis diagnosis = diagnose(examiner_, steps.back().first, steps.back().second, {}, domain_.base);
    if (!is_same_fault(diagnosis, cases_[fault].diagnosis)) continue;
    cases_[fault].diagnosis = diagnosis;
    cases_[fault].failing.push_back(diagnosis.trial.setting);
    return;
  }
}

}  // namespace ulpbench::audit
