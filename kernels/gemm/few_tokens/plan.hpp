// The plans of the kernel for a 4-bit weight and few tokens.
#pragma once

#include <vector>

#include "kernels/gemm/plan.hpp"

namespace ulpbench::kernels::few_tokens {

/// Those worth trying for so many parts of K. There is at least one.
std::vector<GemmPlan> plans_for(const Gemm& problem, std::int64_t parts);

/// The fastest one with a number of parts in this range.
GemmPlan fastest(const Gemm& problem, std::int64_t fewest_parts, std::int64_t most_parts);

}  // namespace ulpbench::kernels::few_tokens
