// A coarse accumulator leaves so much noise that many faults are no larger. But its noise is spread in a typical way,
// so an error of the right size is excused only if it is spread like that.
#pragma once

#include "judge/explain/arithmetic/fit.hpp"

namespace ulpbench::explain {

/// Whether the errors look like those of partial sums rounded to 16 bits. Those can leave so few misfits that they seem
/// isolated. But then either all errors are slight, or the misfits are the largest of many small errors.
bool looks_like_rounded_parts(const Fit& coarse);

/// Whether what the `fine` accumulator misses is something other than the rounding of the `coarse` one.
bool is_foreign_error(const ElementSample& sample, const Fit& fine, const Fit& coarse);

}  // namespace ulpbench::explain
