// Faults that multiply values which no file holds. Those values are fitted freely, and the evidence is that far fewer
// of them explain far more elements.
#pragma once

#include <span>

#include "judge/explain/faults/faults.hpp"

namespace ulpbench::explain {

/// Terms from past the end of K, where one operand runs on into its next line and the other leaves its array.
std::optional<Finding> find_extra_terms(const Observed& observed);

/// Rows that are a product of B with something other than A, or columns likewise. `wrong` is in rising order.
std::optional<Finding> find_other_operand(const Observed& observed, std::span<const std::int64_t> wrong);

}  // namespace ulpbench::explain
