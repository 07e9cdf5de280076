// A coarse accumulator leaves so much noise that many faults are no larger. But its noise has a look of its own, and
// an error of the right size and the wrong look is not excused.
#pragma once

#include "judge/explain/arithmetic/fit.hpp"

namespace ulpbench::explain {

/// Rounded parts of K can leave so few misfits that they seem isolated. But then all misses are slight, or they are
/// the largest of many small ones.
bool looks_like_rounded_parts(const Fit& coarse);

/// Whether what the `fine` accumulator misses is something other than the rounding of the `coarse` one.
bool is_foreign_error(const ElementSample& sample, const Fit& fine, const Fit& coarse);

}  // namespace ulpbench::explain
