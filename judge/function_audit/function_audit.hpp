// Searches any function for faults, over named sizes, views and values. check judges each call.
//
// 1. Sizes lie on, under and over the edges of tiles (size_draws.hpp). The first sets, and every fourth after
//    them, are kept for ten trials, since a new shape may cost a compilation.
// 2. Those begin with two draws of the user's own values, and go on with views and changed values (draws.hpp). NaN
//    surrounds each argument, and fills the memory that results will get.
// 3. Too much error on the user's values is a fault. On changed values it is only lost digits, unless the result is
//    not finite or the error repeats. So is an error at a tiny size that does not repeat (examiner.hpp).
// 4. A failure is repeated, stripped of what it does not need, and shrunk. Trials near it show what it depends on.
//
// trial_runner.hpp runs and counts the trials.
#pragma once

#include "judge/audit/calls/caller.hpp"
#include "judge/function_audit/report.hpp"

namespace ulpbench::function_audit {

struct Options {
  std::string name = "function";
  std::vector<Size> sizes;
  /// The audit ends at the first of these. With neither it takes a minute.
  audit::Caller::Limits limits = {};
  std::uint64_t seed = 1;
  bool views = true;
  /// Whether the function was declared to use a narrower format than its arguments'.
  bool declares_format = false;
  bool stop_at_fault = false;
};

/// `progress` is called before each trial, and may throw to stop. Throws std::invalid_argument for bad options, and if
/// the maker or the reference raises at all sizes.
Report run(Subject& subject, const Options& options, const std::function<void(const audit::Progress&)>& progress);

}  // namespace ulpbench::function_audit
