// An activation that was not declared, or another than the declared one, is a slip of the command and not a fault.
#pragma once

#include "judge/explain/diagnosis.hpp"

namespace ulpbench::explain {

/// The explanation, if another activation makes the result honest. If that is none at all, it is a fault after all.
std::optional<Explanation> explain_by_other_activation(const Observed& observed, Predictions& predictions,
                                                       const Explanation& as_declared);

}  // namespace ulpbench::explain
