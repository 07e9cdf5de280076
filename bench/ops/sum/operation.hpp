// The sum of a tensor, whole or over one axis, as the benchmark sees it.
#pragma once

#include "bench/problem/operation.hpp"
#include "bench/problem/truth.hpp"
#include "launch/sum/binding.hpp"

namespace ulpbench::bench {

const OperationModule& sum_module();
std::unique_ptr<Truth> solve_sum(const Problem& problem, const Operands& operands, Arch arch);

SumExtents sum_extents(const Problem& problem);
/// Our launcher's descriptor, without its pointers.
kernels::Sum bind_sum(const Problem& problem, const Variant& variant);

/// What the contender declares, or a parallel sum in fp32 if it declares nothing.
SumArithmetic sum_arithmetic(const Contender& contender);
/// The order of our kernel. A vendor's or a user's is unknown, and is taken as index order, whose bound is the largest.
SumOrder sum_order(const Problem& problem, const Contender& contender);
/// The replay of that arithmetic in that order. Throws Unsupported where an exact sum does not fit.
Tensor replay_row(const Problem& problem, const Contender& contender, const Tensor& x);

}  // namespace ulpbench::bench
