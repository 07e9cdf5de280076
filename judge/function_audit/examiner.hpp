// Runs single trials, and says of each whether it shows a fault or only lost digits.
#pragma once

#include <set>

#include "judge/function_audit/trial.hpp"

namespace ulpbench::function_audit {

enum class Symptom {
  none,
  unjudged,  ///< The arguments do not tell right from wrong.
  declined,
  no_answer,    ///< The maker or the reference raised.
  lost_digits,  ///< Too much error on changed values, or noise at a tiny size. All that follow are faults.
  wrong_values,
  not_finite,
  wrote_outside,
  wrote_read_only,
  crash,
};

struct Result {
  Trial trial;
  Symptom symptom = Symptom::none;
  check::Judgement judgement = {};
  /// What was raised, or a cause that the judgement does not give.
  std::string message = {};
  /// It passed, but its arrays are empty, so it does not count toward a verdict.
  bool is_empty = false;

  bool is_refusal() const { return symptom == Symptom::declined || symptom == Symptom::no_answer; }
  bool failed() const { return symptom >= Symptom::lost_digits; }
  bool is_fault() const { return symptom > Symptom::lost_digits; }
};

class Examiner {
 public:
  /// With `declares_format`, the function means to use a narrower format, whose range changed values may leave.
  explicit Examiner(bool declares_format) : declares_format_(declares_format) {}

  /// With `repeat`, a call that passes is made twice more. If the bits differ, it is judged again.
  Result examine(const Trial& trial, bool repeat = false);

  /// Nothing if no call was repeated.
  std::optional<bool> bits_repeat() const { return bits_repeat_; }
  const std::set<std::string>& written_arguments() const { return written_; }

 private:
  Result judge(const Trial& trial, Call& call);
  Symptom symptom_on_changed_values(Result& result, Call& call) const;

  bool declares_format_;
  std::optional<bool> bits_repeat_;
  std::set<std::string> written_;
};

}  // namespace ulpbench::function_audit
