#include "bench/gpu/operation.hpp"

#include <fmt/format.h>

#include "bench/problem/user_kernel.hpp"

namespace ulpbench::bench {

Launcher GpuOperation::launcher(const DeviceProblem& device, const Contender& contender, DeviceBuffer& workspace,
                                const Autotuner& autotuner) {
  if (contender.origin() == Origin::vendor) return vendor_launcher(device, *contender.variant, workspace, autotuner);
  if (contender.origin() == Origin::user) return library_launcher(device, contender.user->library, workspace);
  const OperationModule& module = *device.problem.module;
  if (const auto reason = module.why_unsupported(device.problem, contender, {device.arch, true})) {
    throw Unsupported(*reason);
  }
  Launcher ours = our_launcher(device, contender, workspace);
  ours.algorithm = module.describe_plan(device.problem, contender, device.arch);
  return ours;
}

CheckResult GpuOperation::check(const DeviceProblem& device, const Operands&, const Contender& contender,
                                const Truth& truth) const {
  return truth.check(download(device.result, result_shape(device.problem)), contender);
}

Launcher GpuOperation::vendor_launcher(const DeviceProblem&, const Variant&, DeviceBuffer&, const Autotuner&) {
  throw Unsupported("the vendor has no kernel for this operation");
}

Launcher GpuOperation::library_launcher(const DeviceProblem&, const ulpbench_kernel&, DeviceBuffer&) {
  throw Unsupported("user_kernel.h has no launcher for this operation");
}

void require_launched(int status) {
  if (status == ULPBENCH_UNSUPPORTED) throw Unsupported("its launcher does not take this problem");
  if (status == ULPBENCH_OK) return;
  throw std::runtime_error(fmt::format("its launcher returned {} (as a CUDA error: {})", status,
                                       cudaGetErrorString(static_cast<cudaError_t>(status))));
}

}  // namespace ulpbench::bench
