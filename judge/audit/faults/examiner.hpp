// Runs a trial, and holds the result against the true answer.
#pragma once

#include "judge/audit/calls/caller.hpp"
#include "judge/audit/faults/tolerance.hpp"
#include "judge/verdict/location.hpp"
#include "judge/verdict/statistics.hpp"

namespace ulpbench::audit {

/// What one call shows, before any diagnosis. The first that applies is taken.
enum class Symptom { none, declined, changed_operand, wrote_outside, wrong_shape, not_finite, all_zero, wrong_values };

struct Finding {
  Symptom symptom = Symptom::none;
  /// The kernel's result and the true answer, each batch × M × N. Both are empty unless the result's shape is right.
  std::vector<double> got = {};
  std::vector<double> answer = {};
  /// The elements at which those differ by more than rounding, which is about `slack`.
  std::vector<std::int64_t> wrong = {};
  double slack = 0;
  DType result_type = DType::fp32;
  Shape result_shape = {};
  std::vector<int> changed_operands = {};

  bool failed() const { return symptom != Symptom::none && symptom != Symptom::declined; }
  /// The slope of the errors on the answers.
  double bias() const { return slope_of(answer, difference(got, answer)); }
  std::string location() const { return location_of(result_shape, wrong); }
  bool is_wrong_at(std::int64_t element) const { return std::ranges::binary_search(wrong, element); }
};

class Examiner {
 public:
  /// Measures at the base setting how many terms of ±1 the kernel adds exactly. Until `reseed`, the trials are the same
  /// in every audit.
  Examiner(Caller& caller, const Setting& base);
  void reseed(std::uint64_t seed) { random_ = Random(seed); }

  Finding examine(const Trial& trial);
  /// Sets `wrong`, `slack` and `symptom` by the current tolerance, which may have grown since the call.
  void judge(const Trial& trial, Finding& finding) const;

  /// A trial with fresh signs, which a sound kernel passes.
  Trial trial_at(const Setting& setting) { return {setting, covering_pattern(setting.extents, most_terms_, random_)}; }
  /// A trial with random values, and at most `terms` in each element. Magnitudes that are out of range are moved into
  /// it.
  Trial values_at(const Setting& setting, Magnitudes magnitudes, std::int64_t terms, int favoured_operand = 0);
  /// A trial with the same kind of values as `trial`.
  Trial trial_like(const Trial& trial, const Setting& setting);
  /// A trial with ±1 and ±2.
  Trial doubled_at(const Setting& setting);

  /// Halves the failing trial's stretch of K until it is at most `places` long, each time keeping a half in which
  /// `element` is wrong, or any element if none is given. Returns nothing if both halves are right.
  std::optional<Trial> narrowed(Trial trial, std::int64_t places, std::optional<std::int64_t> element = {});

  /// The most nonzero terms in an element for which a wrong result proves a fault.
  std::int64_t most_terms() const { return most_terms_; }
  const Setting& base() const { return base_; }
  Caller& caller() const { return caller_; }
  const Form& form() const { return caller_.form(); }
  Random& random() { return random_; }
  Tolerance& tolerance() { return tolerance_; }
  const Tolerance& tolerance() const { return tolerance_; }

 private:
  std::int64_t count_exact_terms(const Setting& base);

  Caller& caller_;
  Setting base_;
  Random random_{0};
  Tolerance tolerance_;
  std::int64_t most_terms_;
};

/// A sum of at most this many terms of ±1 is exact in any order in bf16, and fits in int8.
inline constexpr std::int64_t kMostExactTerms = 127;

}  // namespace ulpbench::audit
