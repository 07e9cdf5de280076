// What the audit of a function found, and its page.
#pragma once

#include "judge/function_audit/examiner.hpp"
#include "judge/function_audit/size_draws.hpp"

namespace ulpbench::function_audit {

struct Finding {
  /// The smallest and plainest failure.
  Result smallest;
  /// Whether it passes with zeros in place of that NaN.
  bool needs_nan_around = false;
  bool needs_nan_in_free_memory = false;
  /// Of so many calls with the very same arguments, so many failed.
  int identical_calls = 1;
  int identical_failures = 1;
  bool is_shrunk = false;
  std::vector<audit::CallFacts> failing = {};
  /// What the failing calls have in common. Empty if too few failed to tell.
  std::string condition = {};

  bool is_intermittent() const { return identical_failures < identical_calls; }
};

/// Trials that gave nothing to judge, and the first of them.
struct Skipped {
  std::int64_t count = 0;
  std::string first;
};

struct Report {
  std::string name;
  std::vector<Size> sizes;
  std::uint64_t seed = 0;
  std::int64_t calls = 0;
  double seconds = 0;
  std::int64_t sizes_judged = 0;
  /// The trials that were judged, and those of them with a view and with changed values.
  std::int64_t trials = 0;
  std::int64_t trials_of_views = 0;
  std::int64_t trials_of_values = 0;
  std::int64_t trials_of_empty_arrays = 0;
  /// Failures that were only just over a limit, and did not come again on other draws.
  std::int64_t chance_failures = 0;
  Skipped declined, without_answer, unjudged;

  std::vector<Finding> faults;
  /// One for each set of changes on which the function lost digits.
  std::vector<Result> unstable;
  /// Why too little was tried to say "sound". Empty if it was enough.
  std::string shortfall;
  std::optional<bool> bits_repeat;
  std::vector<std::string> written_arguments;
  std::vector<std::string> whole_number_arguments;

  /// "sound", "unstable", "inconclusive" or "fault".
  std::string_view verdict() const;
  bool passes() const { return faults.empty() && shortfall.empty(); }
};

std::string to_text(const Report& report);
std::string to_json(const Report& report);

}  // namespace ulpbench::function_audit
