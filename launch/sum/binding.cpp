#include "launch/sum/binding.hpp"

namespace ulpbench::launch {
namespace {

std::string_view sum_variant_name(kernels::SumMethod method) {
  using enum kernels::SumMethod;
  switch (method) {
    case sequential: return "sequential";
    case atomic: return "atomic";
    case shuffle_atomic: return "shuffle-atomic";
    case shuffle: return "shuffle";
    case tree: return "tree";
    case shuffle_narrow: return "shuffle-narrow";
    case kahan: return "kahan";
    case fp64: return "fp64";
    case exact: return "exact";
  }
  return {};
}

}  // namespace

kernels::SumMethod sum_method(const Variant& variant) { return method_of(variant, Operation::sum, sum_variant_name); }

kernels::Sum bind_sum(const Variant& variant, const SumExtents& extents, DType stored, DType result) {
  return {.method = sum_method(variant),
          .outer = extents.outer,
          .length = extents.length,
          .inner = extents.inner,
          .operand_type = kernel_type(stored),
          .result_type = kernel_type(result)};
}

SumOrder replay_order(const kernels::Sum& problem) {
  const kernels::SumPlan plan = kernels::plan_sum(problem);
  return {plan.part_length, plan.lanes, plan.run, plan.part_lanes};
}

}  // namespace ulpbench::launch
