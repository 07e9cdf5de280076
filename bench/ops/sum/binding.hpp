// Where a variant meets its launcher, and the launcher's plan meets the replay.
#pragma once

#include "bench/binding.hpp"
#include "bench/problem.hpp"
#include "kernels/reduce/plan.hpp"

namespace ulpbench::bench {

kernels::SumMethod sum_method(const Variant& variant);

/// The launcher's descriptor, without its pointers.
kernels::Sum bind_sum(const Variant& variant, const SumExtents& extents, DType stored, DType result);
kernels::Sum bind_sum(const Problem& problem, const Variant& variant);

/// The order in which the launcher adds this problem's terms.
SumOrder replay_order(const kernels::Sum& problem);

SumExtents sum_extents(const Problem& problem);
/// The replay of a row. Throws Unsupported where an exact sum does not fit.
Tensor replay_row(const Problem& problem, const Contender& contender, const Tensor& x);

/// What the contender declares, or a parallel sum in fp32 if it declares nothing.
SumArithmetic sum_arithmetic(const Contender& contender);
/// The order of our kernel. Index order stands in for a vendor's or a user's: it has the largest bound.
SumOrder sum_order(const Problem& problem, const Contender& contender);

}  // namespace ulpbench::bench
