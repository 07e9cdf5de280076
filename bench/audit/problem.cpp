#include "bench/audit/problem.hpp"

#include "launch/gemm/binding.hpp"

namespace ulpbench::bench {

Problem problem_of(const OperationModule& module, std::span<const audit::Array> operands) {
  const View last = operands.back().view();
  const DType stored = operands[0].buffer.dtype();
  Problem problem{.module = &module, .shape = operands[0].shape, .stored = stored};
  switch (module.traits.operation) {
    case Operation::gemm:
      problem.shape.insert(problem.shape.end() - 1, last.shape.back());
      problem.result = launch::native_result(stored);
      // A single row or column is dense in both layouts. It counts as `nt` if K runs fastest.
      problem.layout = is_dense(last) && last.strides.end()[-2] >= last.strides.back() ? Layout::nn : Layout::nt;
      return problem;
    case Operation::sum:
      problem.result = module.usual_result(stored);
      problem.axis = static_cast<int>(last.shape.size()) - (is_dense(last) ? 1 : 2);
      std::swap(problem.shape[*problem.axis], problem.shape.back());
      return problem;
    case Operation::affine: break;
  }
  throw std::invalid_argument("only products and sums can be audited");
}

}  // namespace ulpbench::bench
