// Faults in which the kernel multiplied values that no file holds. Those values are fitted by least squares. The
// evidence is that a few fitted values explain far more elements than their own number.
#pragma once

#include <span>

#include "judge/explain/faults/faults.hpp"

namespace ulpbench::explain {

/// Terms from past the end of K, where one operand runs on into its next line and the other leaves its array.
std::optional<Finding> find_extra_terms(const Observed& observed);

/// Rows that are a product of B with something other than A, or columns likewise. `wrong` is in rising order.
std::optional<Finding> find_other_operand(const Observed& observed, std::span<const std::int64_t> wrong);

}  // namespace ulpbench::explain
