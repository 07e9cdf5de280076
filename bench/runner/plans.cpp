#include "bench/runner/plans.hpp"

namespace ulpbench::bench {

kernels::Gemm our_gemm(const Problem& problem, const Contender& contender) {
  return bind_gemm(*contender.variant, gemm_extents(problem), problem.stored, problem.result, problem.layout,
                   contender.path);
}

kernels::Sum our_sum(const Problem& problem, const Contender& contender) {
  return bind_sum(*contender.variant, sum_extents(problem), problem.stored, problem.result);
}

GemmOptions gemm_options(const Problem& problem, const Contender& contender, Arch arch, const Selection& selection) {
  const bool ours = contender.origin() == Origin::ours;
  return {.order = ours ? replay_order(our_gemm(problem, contender), arch) : GemmOrder{arch, usual_path(arch)},
          .layout = problem.layout,
          .result_type = problem.result,
          .selection = selection};
}

SumOrder sum_order(const Problem& problem, const Contender& contender) {
  return contender.origin() == Origin::ours ? replay_order(our_sum(problem, contender)) : SumOrder{};
}

std::string describe_plan(const Problem& problem, const Contender& contender, Arch arch) {
  if (problem.op == Operation::sum) return kernels::describe(kernels::plan_sum(our_sum(problem, contender)));
  if (problem.op == Operation::affine) return {};
  return kernels::describe(kernels::plan_gemm(our_gemm(problem, contender), kernel_arch(arch)));
}

Tensor replay_reduction(const Problem& problem, const Contender& contender, const Operands& operands) {
  const std::vector<Tensor>& stored = operands.stored;
  if (problem.op == Operation::affine) return replay_affine(stored[0], stored[1], contender.variant->affine());
  const SumArithmetic arithmetic = contender.sum_arithmetic();
  return replay_sum(stored[0], problem.axis, arithmetic, sum_order(problem, contender), problem.result);
}

}  // namespace ulpbench::bench
