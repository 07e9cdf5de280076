// What the shape of --scale-a or --scale-b means: one scale, one for each line, or one for each block.
#pragma once

#include "judge/explain/formula/formula.hpp"
#include "reference/numbers/broadcast.hpp"

namespace ulpbench::explain {

/// Sets the line or block scales of the formula's operands. Throws std::invalid_argument if they do not fit.
void attach_scales(const Options& options, const MatmulShape& product, ScalesOf preferred, Formula& formula);

}  // namespace ulpbench::explain
