// The quantisers that libraries use, as lists to choose from one after another.
#pragma once

#include <vector>

#include "judge/explain/arithmetic/casts.hpp"

namespace ulpbench::explain {

using Conversions = std::vector<Conversion>;

/// All that may have become of an operand, but for the details. The simplest come first.
Conversions outlines_for(const OperandView& view, std::int64_t k);
/// The same quantiser with its scale in each format, and each way to divide by that.
Conversions with_each_scale(const Conversion& conversion);
/// The same quantiser with each rounding of its codes, and of a code times its scale.
Conversions with_each_rounding(const Conversion& conversion);
/// The conversion, and simpler ones. A rounding of the scale may have been chosen only for how it breaks ties.
Conversions with_fewer_roundings(const Conversion& conversion);

}  // namespace ulpbench::explain
