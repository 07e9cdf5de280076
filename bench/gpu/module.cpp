#include "bench/gpu/module.hpp"

#include "bench/gpu/audited.hpp"
#include "bench/gpu/backend.hpp"
#include "bench/gpu/device.hpp"
#include "bench/gpu/timer.hpp"
#include "bench/ops/sum/gpu/checked_sum.hpp"
#include "bench/runner/build.hpp"

namespace ulpbench::bench {
namespace {

struct Launch {
  kernels::Workspace workspace;
  kernels::Stream stream;

  void operator()(const kernels::Gemm& gemm) const { kernels::gemm(gemm, workspace, stream); }
  void operator()(const kernels::Sum& sum) const { checked_sum(sum, workspace, stream); }
};

class Module final : public GpuModule {
 public:
  Arch arch_of(int device) const override { return Device(device).arch(); }

  std::unique_ptr<Backend> open_backend(const GpuOptions& options) const override { return make_gpu_backend(options); }

  std::unique_ptr<CallTimer> open_timer(int device) const override { return make_gpu_timer(device); }

  std::unique_ptr<audit::Kernel> open_audited(int device, const OperationModule& module, const Contender& contender,
                                              std::optional<DType> result) const override {
    return make_audited_kernel(device, module, contender, result);
  }

  std::size_t workspace_bytes(int device, const Descriptor& descriptor) const override {
    const CurrentDevice current(device);
    if (const auto* sum = std::get_if<kernels::Sum>(&descriptor)) return checked_sum_workspace_bytes(*sum);
    return kernels::workspace_bytes(std::get<kernels::Gemm>(descriptor));
  }

  void launch(int device, const Descriptor& descriptor, kernels::Workspace workspace,
              kernels::Stream stream) const override {
    const CurrentDevice current(device);
    std::visit(Launch{workspace, stream}, descriptor);
  }

  void wait(int device, kernels::Stream stream) const override {
    const CurrentDevice current(device);
    check(cudaStreamSynchronize(stream), "running the kernel");
  }
};

}  // namespace
}  // namespace ulpbench::bench

const ulpbench::bench::GpuModule* ulpbench_gpu_module(const char* version, const char* commit) {
  static const ulpbench::bench::Module module;
  return version == ulpbench::bench::kVersion && commit == ulpbench::bench::kCommit ? &module : nullptr;
}
