// The sums of integers and bool. An int64 does not round, so `kahan` and `fp64` are `shuffle` here. So is `exact`,
// for terms that cannot overflow an int64.
#include "kernels/reduce/launch.cuh"

namespace ulpbench::kernels {
namespace {

template <class Term>
auto launcher_for(SumMethod method) {
  return method == SumMethod::shuffle_narrow ? launch_parallel<Term, Wrapping<Term>> : launch_wide<Term>;
}

}  // namespace

void launch_integer_sum(const Sum& problem, const SumPlan& plan, void* workspace, Stream stream) {
  if (reports_overflow(problem)) return launch_parallel<std::int64_t, Int128>(problem, plan, workspace, stream);
  switch (problem.operand_type) {
    case Type::int64: return launcher_for<std::int64_t>(problem.method)(problem, plan, workspace, stream);
    case Type::int32: return launcher_for<std::int32_t>(problem.method)(problem, plan, workspace, stream);
    case Type::int16: return launcher_for<std::int16_t>(problem.method)(problem, plan, workspace, stream);
    default: return launcher_for<std::int8_t>(problem.method)(problem, plan, workspace, stream);
  }
}

}  // namespace ulpbench::kernels
