// What was measured in support of an honest arithmetic.
#pragma once

#include "judge/explain/arithmetic/misfits.hpp"

namespace ulpbench::explain {

/// Adds the evidence, the architectures, and the other casts and the faults that tie with it.
void add_evidence(const ElementSample& sample, const Fit& fit, const ReplayCheck& proof, Explanation& explanation);

}  // namespace ulpbench::explain
