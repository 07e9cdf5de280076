// Applies casts to lines.
#pragma once

#include "judge/explain/arithmetic/casts.hpp"

namespace ulpbench::explain {

/// Casts one whole line in place. A split's parts are added together again.
void cast_line(std::span<double> line, Operand which, const Casts& casts, const OperandView& view,
               std::span<const double> block_maxima);

/// The sample's lines as they were multiplied.
LinePair cast_lines(const ElementSample& sample, const Casts& casts);

/// The sample's rough sums under each of the casts. It stores no cast lines, and shares what the casts have in common.
std::vector<Sums> sums_under(const ElementSample& sample, std::span<const Casts> candidates);

}  // namespace ulpbench::explain
