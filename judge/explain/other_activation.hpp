// Tries other activations than the declared one, since a user may forget --activation or name the wrong one.
#pragma once

#include "judge/explain/diagnosis.hpp"

namespace ulpbench::explain {

/// Nothing unless another activation makes the result honest. The verdict is then inconclusive, or a fault if the
/// kernel applied no activation at all.
std::optional<Explanation> explain_by_other_activation(const Observed& observed, Predictions& predictions,
                                                       const Explanation& as_declared);

}  // namespace ulpbench::explain
