// Names the fault behind a failed trial, by calling the kernel again at the same shape.
#pragma once

#include "judge/audit/faults/examiner.hpp"
#include "judge/verdict/wording.hpp"

namespace ulpbench::audit {

struct Diagnosis {
  Tag tag = Tag::unexplained;
  std::string detail;
  /// The simplest input that was seen to fail at this shape, and what it showed.
  Trial trial;
  Symptom symptom = Symptom::wrong_values;
  /// One element that it got wrong, counted through the result, and that element's answer.
  std::int64_t element = 0;
  double answer = 0;
  /// The tolerance for the reproduction: that element's error is above it, and an honest kernel's is not.
  double slack = kSlack;
  /// For a fault that shows only after another call: that call.
  std::optional<Trial> earlier = {};
  /// Whether the memory around the operands matters.
  bool needs_guards = false;
  /// How often the same call was made, and how often it failed.
  int runs = 1;
  int failures = 1;

  bool is_intermittent() const { return failures < runs; }
  Diagnosis named(Tag cause, std::string words) const {
    Diagnosis copy = *this;
    copy.tag = cause;
    copy.detail = std::move(words);
    return copy;
  }
};

/// What the failed call shows by itself.
Diagnosis first_impression(const Form& form, const Trial& trial, const Finding& finding);

/// `earlier` is the trial before the failed one. `base` is a setting that the kernel is known to take.
Diagnosis diagnose(Examiner& examiner, const Trial& trial, const Finding& finding, const std::optional<Trial>& earlier,
                   const Setting& base);

}  // namespace ulpbench::audit
