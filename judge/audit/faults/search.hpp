// The search for faults: it draws trials, and diagnoses and shrinks those that fail.
#pragma once

#include <map>
#include <set>

#include "judge/audit/calls/domain.hpp"
#include "judge/audit/faults/diagnosis.hpp"

namespace ulpbench::audit {

/// One fault, with the diagnosis at its smallest shape so far. It is always ready to report, since the audit may end at
/// any call.
struct Case {
  Diagnosis diagnosis;
  std::vector<Setting> failing;
  bool is_finished = false;  ///< whether there were calls enough to diagnose and shrink it
};

/// The trial with random values whose result was furthest off, and still honest.
struct LargestError {
  double relative = 0;  ///< ‖error‖₂ / ‖true answer‖₂
  Extents extents;
};

class TrialSearch {
 public:
  /// What the probes have shown that the kernel can take.
  struct Abilities {
    bool wide_accumulator = false;
    bool keeps_halves = false;  ///< A 1 beside a 2 is still a 1, which coarse integers would not give.
  };

  /// With `stop_at_fault`, it throws Ended once a fault is diagnosed and shrunk.
  TrialSearch(Caller& caller, const Domain& domain, bool stop_at_fault);
  /// Until this is called, the trials and so their diagnoses are the same for every seed.
  void seed(std::uint64_t seed);

  /// Judges one trial at this setting. Returns false if the kernel declined it.
  bool attempt(const Setting& setting) { return attempt(examiner_.trial_at(setting)); }
  /// Judges random values at this setting, at the ends and in the middle of the range that the kernel must handle.
  void attempt_scales(const Setting& setting, const Largest& largest);
  void attempt_long_sum(const Setting& setting);
  void run(std::int64_t trials);
  void allow(Abilities abilities) { abilities_ = abilities; }

  const std::vector<Case>& cases() const { return cases_; }
  const std::vector<Setting>& passing() const { return passing_; }
  std::int64_t shapes() const { return std::ssize(shapes_); }
  bool has_enough_shapes() const { return shapes() >= domain_.shapes_needed(); }
  const std::optional<LargestError>& largest_error() const { return largest_error_; }
  const Tolerance& tolerance() const { return examiner_.tolerance(); }
  /// The latest trial at this setting, or a new one.
  Trial latest_at(const Setting& setting);

 private:
  /// What can be seen of a failure without further calls. Failures that agree in this are taken to have one cause.
  struct Likeness {
    Symptom symptom = Symptom::none;
    bool has_views = false;
    bool has_values = false;
    bool may_be_rounding = false;
    auto operator<=>(const Likeness&) const = default;
  };
  struct Lead {
    std::uint64_t failures = 0;
    std::size_t fault = 0;  ///< in `cases_`
  };

  Setting next_setting();
  Trial next_trial();
  bool attempt(const Trial& trial);
  void attempt_dense(const Setting& setting);
  Likeness likeness_of(const Trial& trial, const Finding& finding) const;
  void note_error(const Trial& trial, const Finding& finding);
  void follow(const Trial& trial, const Finding& finding, const std::optional<Trial>& earlier);
  std::size_t open_case(const Trial& trial, const Finding& finding, const std::optional<Trial>& earlier);
  void shrink_case(std::size_t fault, const Trial& trial, Symptom symptom);

  Examiner examiner_;
  const Domain& domain_;
  Random random_{0};
  bool stop_at_fault_;
  Abilities abilities_;
  std::int64_t drawn_ = 0;
  int false_alarms_ = 0;
  std::optional<Trial> latest_;
  std::map<Likeness, Lead> leads_;
  std::vector<Case> cases_;
  std::vector<Setting> passing_;
  std::set<Extents> shapes_;  ///< the shapes whose results were judged
  std::optional<LargestError> largest_error_;
};

}  // namespace ulpbench::audit
