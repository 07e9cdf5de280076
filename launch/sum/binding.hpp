// From a variant to its launcher's descriptor, and from the launcher's plan to the order that the replay follows.
#pragma once

#include "kernels/reduce/plan.hpp"
#include "launch/binding.hpp"

namespace ulpbench::launch {

kernels::SumMethod sum_method(const Variant& variant);

/// The launcher's descriptor, without its pointers.
kernels::Sum bind_sum(const Variant& variant, const SumExtents& extents, DType stored, DType result);

/// The order in which the launcher adds this problem's terms.
SumOrder replay_order(const kernels::Sum& problem);

}  // namespace ulpbench::launch
