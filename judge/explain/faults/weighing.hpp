// Weighs one suspected fault against the honest arithmetic.
#pragma once

#include "judge/explain/arithmetic/confidence.hpp"
#include "judge/explain/faults/faults.hpp"

namespace ulpbench::explain {

/// The honest arithmetic that a fault must beat.
struct HonestFit {
  const ElementSample& sample;
  const Fit& fit;
  Confidence confidence;
  /// Whether the terms are integers or all equal.
  bool has_plain_terms;
};

enum class Outcome { dismissed, tie, named };

struct Weighing {
  Outcome outcome = Outcome::dismissed;
  Finding finding = {};
};

Weighing weigh_fault(const Suspicion& suspicion, const HonestFit& honest);

/// Whether every element equals its prediction, with no rounding at all.
bool is_unrounded(const ElementSample& sample, const Fit& fit);

}  // namespace ulpbench::explain
