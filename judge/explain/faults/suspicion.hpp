// A fault hypothesis changes the sample the way that the fault would have changed the product or the sum.
// Each function here adds the few of its kind that are worth testing. faults.hpp tests them.
#pragma once

#include <vector>

#include "judge/explain/arithmetic/fit.hpp"

namespace ulpbench::explain {

struct Suspicion {
  /// The causes to report. Their details do not yet say which elements are affected.
  std::vector<Cause> causes;
  /// The sample as the fault would have changed it. It has some or all of the original's elements, in the same order.
  ElementSample sample;
  /// The description length of the fitted parameters.
  double parameter_bits = 0;
  /// Whether it changes how often terms count. Rounding can look like that: small terms vanish into a large sum, and
  /// cuts toward zero shrink it. Such a fault may also hit only a region.
  bool reweights = false;
};

using Suspicions = std::vector<Suspicion>;

/// Ranges of K that are missing, repeated, wrongly scaled or paired with the wrong ones.
void suspect_terms(const ElementSample& sample, const Fit& honest, Suspicions& suspicions);
/// Terms from past the end of K, where the files hold the values that lie there.
void suspect_extra_terms(const ElementSample& sample, const Fit& honest, Suspicions& suspicions);
/// A bias that is missing or added several times.
void suspect_bias(const ElementSample& sample, const Fit& honest, Suspicions& suspicions);
/// A factor on the whole result.
void suspect_factor(const ElementSample& sample, Suspicions& suspicions);
/// Scales that are taken from the wrong block or line.
void suspect_scale_index(const ElementSample& sample, Suspicions& suspicions);
/// Codes under a scale that are decoded with a wrong zero point or sign, or from the other half of their byte.
void suspect_codes(const ElementSample& sample, Suspicions& suspicions);
/// Operands read, or the result written, with the wrong layout or stride.
void suspect_addressing(const ElementSample& sample, Suspicions& suspicions);

}  // namespace ulpbench::explain
