// What a test asks of a result unless it names a variant: the operands' own precision, and an accumulator of at least
// fp32.
#pragma once

#include "judge/explain/arithmetic/misfits.hpp"

namespace ulpbench::explain {

/// `fit` is the honest arithmetic that was found, and `proof` holds the replays that give the result.
Expectation check_usual_accuracy(const ElementSample& sample, const Fit& fit, const ReplayCheck& proof);

}  // namespace ulpbench::explain
