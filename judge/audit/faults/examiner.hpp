// Runs a trial, and holds the result against the true answer.
#pragma once

#include "judge/audit/calls/caller.hpp"
#include "judge/audit/faults/tolerance.hpp"

namespace ulpbench::audit {

/// What one call shows, before any diagnosis. The first that applies is taken.
enum class Symptom { none, declined, changed_operand, wrote_outside, wrong_shape, not_finite, all_zero, wrong_values };

struct Finding {
  Symptom symptom = Symptom::none;
  /// Of the result, batch × M × N. They are empty unless its shape is right.
  std::vector<double> got = {};
  std::vector<double> answer = {};
  /// The places where those differ by more than rounding, which is about `slack`.
  std::vector<std::int64_t> wrong = {};
  double slack = 0;
  DType result_type = DType::fp32;
  Shape result_shape = {};
  std::vector<int> changed_operands = {};

  bool failed() const { return symptom != Symptom::none && symptom != Symptom::declined; }
  /// The slope of the errors on the answers.
  double bias() const;
  bool is_wrong_at(std::int64_t element) const { return std::ranges::binary_search(wrong, element); }
};

class Examiner {
 public:
  /// Learns at `home` how many terms this kernel counts exactly. Until `reseed`, its inputs are the same in every
  /// audit.
  Examiner(Caller& caller, const Setting& home);
  void reseed(std::uint64_t seed) { random_ = Random(seed); }

  Finding examine(const Trial& trial);
  /// Fills in `wrong`, `slack` and what they make of the symptom, by the tolerance as it is now.
  void judge(const Trial& trial, Finding& finding) const;

  /// A trial with fresh signs, which a sound kernel passes.
  Trial trial_at(const Setting& setting) { return {setting, covering_pattern(setting.extents, most_terms_, random_)}; }
  /// One with random values, at most so many in each element, whose magnitudes are the nearest that are in range.
  Trial values_at(const Setting& setting, Magnitudes magnitudes, std::int64_t terms, int favoured_operand = 0);
  /// One with the same kind of values as `trial`.
  Trial trial_like(const Trial& trial, const Setting& setting);
  /// One with ±1 and ±2.
  Trial doubled_at(const Setting& setting);

  /// Halves the failing trial's stretch of K until it has at most so many places, each time keeping a half in
  /// which `element` is wrong, or any element if none is given. Returns nothing if both halves are right.
  std::optional<Trial> narrowed(Trial trial, std::int64_t places, std::optional<std::int64_t> element = {});

  /// The most nonzero terms in an element for which a wrong result proves a fault.
  std::int64_t most_terms() const { return most_terms_; }
  const Setting& home() const { return home_; }
  Caller& caller() const { return caller_; }
  const Form& form() const { return caller_.form(); }
  Random& random() { return random_; }
  Tolerance& tolerance() { return tolerance_; }
  const Tolerance& tolerance() const { return tolerance_; }

 private:
  std::int64_t count_exact_terms(const Setting& home);

  Caller& caller_;
  Setting home_;
  Random random_{0};
  Tolerance tolerance_;
  std::int64_t most_terms_;
};

/// A sum of at most this many terms of ±1 is exact in any order in bf16, and fits in int8.
inline constexpr std::int64_t kMostExactTerms = 127;

}  // namespace ulpbench::audit
