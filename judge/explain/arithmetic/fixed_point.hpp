// Products whose operands were cut to long integers under one scale for each line, as fp64 is emulated on int8 units.
#pragma once

#include "judge/explain/arithmetic/guesses.hpp"

namespace ulpbench::explain {

/// A fit with such operands, if it explains a residual of `plain` that is unusually large for floating point.
std::optional<Fit> fit_fixed_point(const Evidence& evidence, const Fit& plain);

}  // namespace ulpbench::explain
