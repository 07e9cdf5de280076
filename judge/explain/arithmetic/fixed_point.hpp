// Products whose operands were cut to long integers under one scale for each line, as fp64 is emulated on int8 units.
#pragma once

#include "judge/explain/arithmetic/guesses.hpp"

namespace ulpbench::explain {

/// Nothing unless that accounts for a residual which `plain` leaves, and which floating point does not usually give.
std::optional<Fit> fit_fixed_point(const Evidence& evidence, const Fit& plain);

}  // namespace ulpbench::explain
