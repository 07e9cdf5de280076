// Faults that spoil part of a result: unwritten regions, single elements, and wrong terms in a tile.
#pragma once

#include <span>

#include "judge/explain/faults/faults.hpp"

namespace ulpbench::explain {

/// The value that unwritten elements would hold: the commonest, if it is zero or NaN or fills several elements.
std::optional<double> likely_fill(const Observed& observed, std::span<const std::int64_t> indices);

/// Names the fault behind these elements, which `background` cannot account for. It may be `unexplained`.
Explanation name_misfits(const Observed& observed, const Hypothesis& background, std::span<const std::int64_t> misfits);

}  // namespace ulpbench::explain
