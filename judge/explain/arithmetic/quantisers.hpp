// Finds how each operand was quantised, if it was.
#pragma once

#include "judge/explain/arithmetic/guesses.hpp"

namespace ulpbench::explain {

/// A fit with quantised operands, if it predicts the sample far better than `plain`. Unless `plain` holds, it need not
/// hold itself: it is then the arithmetic on top of which faults are tried.
std::optional<Fit> fit_quantisers(const Evidence& evidence, const Fit& plain);

}  // namespace ulpbench::explain
