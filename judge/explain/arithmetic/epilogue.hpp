// What happens between the accumulator and the file: the scale, the bias, the activation, the roundings and the
// printing. Undoing it turns each observed value into an interval, in which the accumulator must have ended.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "judge/explain/formula/terms.hpp"

namespace ulpbench::explain {

struct Epilogue {
  Conversion output;
  /// A rounding before the bias is added or the mean is taken.
  std::optional<Format> early = {};
  /// The bias is cast to this first, as autocast does.
  Format bias = Format::fp64;
  /// A rounding after the bias. Unless an activation follows, the result is then rounded twice in a row.
  std::optional<Format> late = {};
  /// A mean's number of terms is cast to this.
  Format count = Format::fp64;
  bool approximate_activation = false;
  /// What it costs to assume this, against one rounding to the result's stored type.
  double penalty_bits = 0;

  /// The narrowest format that the result went through.
  Format narrowest() const;
  /// Whether the result is truncated, or passes through another narrow format.
  bool rounds_oddly() const;
  /// The element's scale, with a mean's count as it was cast. Zero if that overflows.
  double scale_of(const SampledElement& element, const Formula& formula) const;
};

/// The final values of the accumulator that the epilogue turns into one observed value.
struct Target {
  Preimage sums;
  double observed = 0;
  /// Half the width of the interval.
  double resolution = 0;

  /// Zero inside. Infinite if no accumulator gives the value, or for an infinity or NaN that only one side has.
  double distance(long double sum) const;
  /// The description length of the observed value, given this prediction: 0 for a hit, and one bit more for each
  /// doubling of the distance. The logarithm keeps a few wild elements from deciding between hypotheses.
  double bits(long double sum) const;
};

/// The epilogues that the sample's values allow, the plainest first.
std::vector<Epilogue> possible_epilogues(const ElementSample& sample);

Target target_of(const SampledElement& element, const Epilogue& epilogue, const Observed& observed);
std::vector<Target> targets_of(const ElementSample& sample, const Epilogue& epilogue);

double total_bits(std::span<const Target> targets, std::span<const long double> sums);

}  // namespace ulpbench::explain
