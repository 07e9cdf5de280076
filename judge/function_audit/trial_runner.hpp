// Runs the trials that the search asks for, within the audit's limits, and counts them in the report.
#pragma once

#include <chrono>

#include "judge/function_audit/draws.hpp"
#include "judge/function_audit/function_audit.hpp"

namespace ulpbench::function_audit {

/// It refers to all that it is given.
class TrialRunner {
 public:
  /// The search's own. The drawers learn from each trial.
  struct Draws {
    audit::Random& random;
    SizeDrawer& sizes;
    ChangeDrawer& changes;
  };

  TrialRunner(Subject& subject, const Options& options, const std::function<void(const audit::Progress&)>& progress,
              Draws draws, Report& report);

  /// A trial without a sample gets a new one. Throws audit::Ended at a limit, and after a crash.
  Result attempt(Trial trial, bool repeat = false);
  Result attempt_at(const Shape& sizes, Trial like);

  double share_spent() const { return limits_.share_spent(subject_.calls(), seconds()); }
  /// For the line of progress.
  void set_stage(std::string_view stage) { stage_ = stage; }
  const std::vector<audit::CallFacts>& passing() const { return passing_; }
  /// Enters the totals in the report. Throws std::invalid_argument if no trial had a true answer.
  void finish();

 private:
  void draw_sample(Trial& trial);
  double seconds() const;
  void check_limits();
  void count(const Result& result);

  Subject& subject_;
  audit::Caller::Limits limits_;
  const std::function<void(const audit::Progress&)>& progress_;
  Draws draws_;
  Report& report_;
  Examiner examiner_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::string_view stage_;
  int refusals_in_row_ = 0;
  std::vector<audit::CallFacts> passing_;
};

}  // namespace ulpbench::function_audit
