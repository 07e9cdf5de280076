// Finds the changes to the terms that best account for the residuals of many elements.
#pragma once

#include <vector>

#include "judge/explain/arithmetic/fit.hpp"
#include "judge/explain/faults/term_change.hpp"

namespace ulpbench::explain {

/// A few lists of changes that are worth testing. None if nothing reduces the residuals more than chance would.
std::vector<std::vector<TermChange>> search_terms(const ElementSample& sample, const Fit& honest);

}  // namespace ulpbench::explain
