// The public launcher of sums: it checks the problem, plans it and hands it on.
#include "ulpbench/sum.hpp"

#include <cstdint>
#include <stdexcept>
#include <string>

#include "kernels/reduce/double_bins.hpp"
#include "kernels/reduce/launch.hpp"
#include "kernels/runtime/device.hpp"
#include "kernels/runtime/integers.hpp"

namespace ulpbench::kernels {
namespace {

SumPlan checked_plan(const Sum& problem) {
  if (const auto reason = why_unsupported(problem)) throw std::invalid_argument(*reason);
  return plan_sum(problem);
}

std::size_t workspace_bytes(const Sum& problem, const SumPlan& plan) {
  if (adds_atomically(problem, plan))
    return problem.outer * problem.inner * (is_narrow_float(problem.operand_type) ? 4 : 8);
  if (plan.parts == 1) return 0;
  if (plan.kernel == SumKernel::exact_rows) return problem.outer * kTallyBytes;
  if (plan.kernel == SumKernel::exact_doubles) {
    return tile_count(problem, plan) * (kSumThreads / plan.lanes) * DoubleBins::kRows * sizeof(int);
  }
  const int mailbox_bytes = problem.operand_type == Type::fp64 || reports_overflow(problem) ? kDoubleMailboxBytes
                            : is_exact_float_sum(problem)                                   ? kExactMailboxBytes
                                                                                            : kMailboxBytes;
  return round_up(plan.parts * group_count(problem, plan), kLettersPerRow) * plan.sums_per_thread * mailbox_bytes;
}

void require_array(const void* data, Type type, const char* name) {
  if (data == nullptr || reinterpret_cast<std::uintptr_t>(data) % size_of(type) != 0) {
    throw std::invalid_argument(std::string("the ") + name + " of a sum must be a pointer aligned to its element");
  }
}

}  // namespace

std::size_t workspace_bytes(const Sum& problem) { return workspace_bytes(problem, checked_plan(problem)); }

void sum(const Sum& problem, Workspace workspace, Stream stream) {
  const SumPlan plan = checked_plan(problem);
  if (problem.outer == 0 || problem.inner == 0) return;
  if (problem.length > 0) require_array(problem.x, problem.operand_type, "x");
  require_array(problem.y, problem.result_type, "y");
  if (reports_overflow(problem)) require_array(problem.overflow, Type::int32, "overflow");
  require_workspace(workspace, workspace_bytes(problem, plan));

  const auto launch = problem.operand_type == Type::fp64      ? launch_double_sum
                      : is_narrow_float(problem.operand_type) ? launch_float_sum
                                                              : launch_integer_sum;
  launch(problem, plan, workspace.data, stream);
}

}  // namespace ulpbench::kernels
