#include "bench/ops/sum/binding.hpp"

namespace ulpbench::bench {
namespace {

/// The switch has no default, so the compiler reports a method that lacks its name.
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

kernels::Sum bind_sum(const Problem& problem, const Variant& variant) {
  return bind_sum(variant, sum_extents(problem), problem.stored, problem.result);
}

SumOrder replay_order(const kernels::Sum& problem) {
  const kernels::SumPlan plan = kernels::plan_sum(problem);
  return {plan.part_length, plan.lanes, plan.run, plan.part_lanes};
}

SumExtents sum_extents(const Problem& problem) { return ulpbench::sum_extents(problem.shape, problem.axis); }

Tensor replay_row(const Problem& problem, const Contender& contender, const Tensor& x) try {
  return replay_sum(x, problem.axis, sum_arithmetic(contender), sum_order(problem, contender), problem.result);
} catch (const SumOverflow& reason) {
  throw Unsupported(reason.what());
}

SumArithmetic sum_arithmetic(const Contender& contender) {
  return contender.variant != nullptr ? contender.variant->sum() : SumArithmetic{};
}

SumOrder sum_order(const Problem& problem, const Contender& contender) {
  return contender.origin() == Origin::ours ? replay_order(bind_sum(problem, *contender.variant)) : SumOrder{};
}

}  // namespace ulpbench::bench
