// The sum's launchers.
#include "bench/gpu/operation.hpp"

#include "bench/ops/sum/gpu/cub.hpp"
#include "bench/ops/sum/operation.hpp"
#include "bench/problem/user_kernel.hpp"

namespace ulpbench::bench {
namespace {

class GpuSum final : public GpuOperation {
 public:
  void describe(Context& context) override { context.cub_version = cub_version(); }

  double workspace_bytes(const Problem& problem, const Contender& contender) const override {
    return contender.variant->peer ? 0 : kernels::workspace_bytes(bind_sum(problem, *contender.variant));
  }

 private:
  Launcher our_launcher(const DeviceProblem& device, const Contender& ours, DeviceBuffer& workspace) override {
    kernels::Sum unbound = bind_sum(device.problem, *ours.variant);
    // The launcher needs this flag, but nothing reads it: the check of the result finds an overflow from the true sum.
    if (kernels::reports_overflow(unbound)) {
      overflow_.grow_to(sizeof(int));
      unbound.overflow = overflow_.data<int>();
    }
    const auto bind = [unbound](const DeviceProblem& arrays) {
      kernels::Sum sum = unbound;
      sum.x = arrays.operands[0].data;
      sum.y = arrays.result.data;
      return sum;
    };
    return call_ours(device, bind, kernels::sum, workspace);
  }

  Launcher vendor_launcher(const DeviceProblem& device, const Variant&, DeviceBuffer& workspace,
                           const Autotuner&) override {
    return cub_launcher(device, workspace);
  }

  Launcher library_launcher(const DeviceProblem& device, const ulpbench_kernel& library,
                            DeviceBuffer& workspace) override {
    const auto bind = [](const DeviceProblem& arrays) {
      const auto [outer, length, inner] = sum_extents(arrays.problem);
      return ulpbench_sum{.outer = outer,
                          .length = length,
                          .inner = inner,
                          .operand_type = library_type(arrays.problem.stored),
                          .result_type = library_type(arrays.problem.result),
                          .x = arrays.operands[0].data,
                          .y = arrays.result.data};
    };
    return call_library(device, bind, library.sum, library.sum_workspace_bytes, workspace);
  }

  DeviceBuffer overflow_;
};

}  // namespace

std::unique_ptr<GpuOperation> make_gpu_sum() { return std::make_unique<GpuSum>(); }

}  // namespace ulpbench::bench
