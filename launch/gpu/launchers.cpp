// What ulpbench_gpu.so exports for launch/gpu_code.hpp.
#include "kernels/runtime/device.hpp"
#include "launch/build.hpp"
#include "launch/gpu/checked_sum.hpp"
#include "launch/gpu/device.hpp"
#include "launch/gpu_code.hpp"

namespace ulpbench::launch {
namespace {

struct Enqueue {
  kernels::Workspace workspace;
  kernels::Stream stream;

  void operator()(const kernels::Gemm& gemm) const { kernels::gemm(gemm, workspace, stream); }
  void operator()(const kernels::Sum& sum) const { checked_sum(sum, workspace, stream); }
};

class CudaLaunchers final : public GpuLaunchers {
 public:
  Arch arch_of(int device) const override { return Device(device).arch(); }

  std::size_t workspace_bytes(int device, const Descriptor& descriptor) const override {
    const CurrentDevice current(device);
    if (const auto* sum = std::get_if<kernels::Sum>(&descriptor)) return checked_sum_workspace_bytes(*sum);
    return kernels::workspace_bytes(std::get<kernels::Gemm>(descriptor));
  }

  void launch(int device, const Descriptor& descriptor, kernels::Workspace workspace,
              kernels::Stream stream) const override {
    const CurrentDevice current(device);
    std::visit(Enqueue{workspace, stream}, descriptor);
  }

  void wait(int device, kernels::Stream stream) const override {
    const CurrentDevice current(device);
    kernels::check(cudaStreamSynchronize(stream), "running the kernel");
  }
};

const CudaLaunchers kLaunchers{};

}  // namespace

const GpuLaunchers* const ulpbench_gpu_launchers = &kLaunchers;

bool ulpbench_gpu_is_from_build(std::string_view version, std::string_view commit) {
  return version == kVersion && commit == kCommit;
}

}  // namespace ulpbench::launch
