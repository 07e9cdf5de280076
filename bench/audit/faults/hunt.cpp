#include "bench/audit/faults/hunt.hpp"

#include <utility>

#include "bench/audit/faults/shapes.hpp"
#include "bench/audit/faults/shrink.hpp"

namespace ulpbench::audit {
namespace {

/// The same shape again with other values shows what a call leaves behind.
constexpr int kPercentRepeated = 8;
constexpr int kPercentNearFault = 35;
constexpr int kPercentDoubled = 10;
/// Terms of up to 4 and an eighth as many: the sums stay exact in bf16, and within kSlack in scaled int8.
constexpr std::int64_t kDoubledShare = 8;

/// A few elements cannot cover a long K with so few terms each. Half of those trials get this many, whose random
/// signs mostly keep the sums exact in bf16. A failure then proves nothing until a short stretch of K fails too.
constexpr std::int64_t kDenseTerms = 4096;
constexpr std::int64_t kMostDenseValues = 1 << 17;
constexpr int kMostFalseAlarms = 4;

/// With so few elements, the wrong terms may cancel in all of them.
constexpr std::int64_t kTooFewElements = 8;

bool is_smaller(const Setting& setting, const Setting& other) {
  return setting.extents.products() < other.extents.products();
}

bool is_same_fault(const Diagnosis& one, const Diagnosis& other) {
  return one.tag == other.tag && one.is_intermittent() == other.is_intermittent();
}

}  // namespace

Hunt::Hunt(Caller& caller, const Domain& domain, std::uint64_t seed, bool stop_at_fault)
    : examiner_(caller, domain.home, mix_bits(seed)), domain_(domain), random_(seed), stop_at_fault_(stop_at_fault) {}

Trial Hunt::trial_like(const Setting& setting) {
  return latest_ && latest_->setting == setting ? *latest_ : examiner_.trial_at(setting);
}

Setting Hunt::next_setting() {
  if (latest_ && random_.percent(kPercentRepeated)) return latest_->setting;
  if (cases_.empty() || !random_.percent(kPercentNearFault)) {
    return draw_setting(examiner_.form(), domain_, drawn_++, random_);
  }
  const std::vector<Setting>& failing = cases_[random_.between(0, std::ssize(cases_) - 1)].failing;
  return draw_neighbour(examiner_.form(), domain_, failing[random_.between(0, std::ssize(failing) - 1)], random_);
}

void Hunt::run(std::int64_t trials) {
  for (std::int64_t i = 0; i < trials; ++i) {
    examiner_.caller().begin_stage("trying shapes");
    Trial trial = examiner_.trial_at(next_setting());
    const Extents& extents = trial.setting.extents;
    if (abilities_.wide_accumulator && false_alarms_ < kMostFalseAlarms && trial.pattern.stride > 1 &&
        extents.matrices() * (extents.m + extents.n) * extents.k <= kMostDenseValues && random_.percent(50)) {
      attempt_dense(trial.setting);
      continue;
    }
    if (abilities_.keeps_halves && most_terms() == kMostExactTerms && trial.pattern.stride == 1 &&
        random_.percent(kPercentDoubled)) {
      trial.pattern = covering_pattern(extents, most_terms() / kDoubledShare, random_);
      trial.pattern.doubled = true;
    }
    attempt(trial);
  }
}

void Hunt::attempt_dense(const Setting& setting) {
  const Trial dense{setting, covering_pattern(setting.extents, kDenseTerms, random_)};
  const Finding finding = examiner_.examine(dense);
  if (finding.symptom == Symptom::none) passing_.push_back(setting);
  if (!finding.failed()) return;
  if (const std::optional<Trial> narrow = examiner_.narrowed(dense, most_terms())) {
    attempt(*narrow);
  } else {
    ++false_alarms_;
  }
}

bool Hunt::attempt(const Trial& trial) {
  const std::optional<Trial> earlier = std::exchange(latest_, trial);
  const Finding finding = examiner_.examine(trial);
  if (finding.symptom == Symptom::declined) {
    latest_ = earlier;
    return false;
  }
  if (finding.failed()) {
    follow(trial, finding, earlier);
  } else {
    passing_.push_back(trial.setting);
  }
  return true;
}

/// A diagnosis takes dozens of calls, so it goes only to the 1st, 2nd, 4th, ... failure that looks alike, and to one
/// at a smaller shape. The others count toward the fault that the latest diagnosis found.
void Hunt::follow(const Trial& trial, const Finding& finding, const std::optional<Trial>& earlier) {
  Lead& lead = leads_[{finding.symptom, trial.setting.storage == domain_.home.storage}];
  if (std::has_single_bit(++lead.failures) || is_smaller(trial.setting, cases_[lead.fault].diagnosis.trial.setting)) {
    lead.fault = open_case(trial, finding, earlier);
    if (stop_at_fault_) throw Ended();
  } else {
    cases_[lead.fault].failing.push_back(trial.setting);
  }
}

std::size_t Hunt::open_case(const Trial& trial, const Finding& finding, const std::optional<Trial>& earlier) {
  examiner_.caller().begin_stage("diagnosing a fault");
  // If the audit ends during the diagnosis, the first fault must still be reported.
  const bool first = cases_.empty();
  if (first) {
    cases_.push_back({first_impression(examiner_.form(), trial, finding), {trial.setting}});
    examiner_.caller().count_faults(1);
  }
  const Diagnosis diagnosis = diagnose(examiner_, trial, finding, earlier, domain_.home);
  if (first) cases_.clear();

  const auto known = std::ranges::find_if(cases_, [&](const Case& c) { return is_same_fault(c.diagnosis, diagnosis); });
  const auto fault = static_cast<std::size_t>(known - cases_.begin());
  const bool is_new = known == cases_.end();
  if (is_new) cases_.push_back({diagnosis});
  examiner_.caller().count_faults(static_cast<int>(cases_.size()));
  cases_[fault].failing.push_back(trial.setting);
  if (is_new || is_smaller(trial.setting, cases_[fault].diagnosis.trial.setting)) {
    cases_[fault].diagnosis = diagnosis;
    // A smaller shape that passes once says nothing of a fault that comes and goes, or that needs an earlier call.
    if (!diagnosis.is_intermittent() && diagnosis.tag != "stale-state") shrink_case(fault, trial, finding.symptom);
  }
  return fault;
}

void Hunt::shrink_case(std::size_t fault, const Trial& trial, Symptom symptom) {
  examiner_.caller().begin_stage("shrinking a fault");
  std::vector<std::pair<Trial, Finding>> steps;
  const auto fails_with = [&](const Trial& smaller) {
    Finding finding = examiner_.examine(smaller);
    if (finding.symptom != symptom) return finding.symptom;
    steps.emplace_back(smaller, std::move(finding));
    return symptom;
  };
  shrink(examiner_.form(), domain_, trial.setting, [&](const Setting& setting) {
    Trial smaller = examiner_.trial_at(setting);
    if (trial.pattern.doubled) {
      smaller.pattern = covering_pattern(setting.extents, most_terms() / kDoubledShare, random_);
      smaller.pattern.doubled = true;
    }
    Symptom seen = fails_with(smaller);
    if (seen != symptom && seen != Symptom::declined && setting.extents.results() < kTooFewElements) {
      smaller.pattern.salt.reset();
      seen = fails_with(smaller);
    }
    return seen == symptom;
  });

  // At a tiny shape two faults can look alike, so step back until the diagnosis is the same.
  constexpr int kMostStepsBack = 3;
  for (int back = 0; back < kMostStepsBack && !steps.empty(); ++back, steps.pop_back()) {
    const Diagnosis diagnosis = diagnose(examiner_, steps.back().first, steps.back().second, {}, domain_.home);
    if (!is_same_fault(diagnosis, cases_[fault].diagnosis)) continue;
    cases_[fault].diagnosis = diagnosis;
    cases_[fault].failing.push_back(diagnosis.trial.setting);
    return;
  }
}

}  // namespace ulpbench::audit
