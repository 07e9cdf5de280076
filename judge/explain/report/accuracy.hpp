// How far a result is from the true answer or from another, and what tolerance that calls for.
#pragma once

#include "judge/explain/arithmetic/fit.hpp"
#include "judge/explain/arithmetic/predict.hpp"

namespace ulpbench::explain {

/// Fills in the errors, and the tolerance of an honest result. `truth` is the product of the stored operands. If it is
/// empty, the errors are measured on the sample alone.
void measure(const ElementSample& sample, const Prediction& truth, const Fit& fit, Explanation& explanation);

/// Whether every element equals the true answer, with no rounding at all. With an empty `truth`, those of the sample.
bool is_exact(const ElementSample& sample, const Prediction& truth, const Fit& fit);

/// Where two results differ.
struct Differences {
  Differences(const Observed& one, const Observed& other);

  std::int64_t common = 0;
  std::int64_t count = 0;
  double largest = 0;
  /// The positions of the first few.
  std::vector<std::int64_t> positions;
};

Comparison compare(const std::vector<Observed>& observed, const std::vector<Explanation>& explanations,
                   std::size_t first, std::size_t second, const Differences& differences);

}  // namespace ulpbench::explain
