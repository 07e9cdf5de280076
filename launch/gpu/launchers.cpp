// What ulpbench_gpu.so exports for launch/gpu_code.hpp.
#include "kernels/reduce/plan.hpp"
#include "kernels/runtime/device.hpp"
#include "kernels/runtime/integers.hpp"
#include "launch/build.hpp"
#include "launch/gpu/device.hpp"
#include "launch/gpu_code.hpp"
#include "ulpbench/reduce.hpp"

namespace ulpbench::launch {
namespace {

/// The flag with which a sum reports an overflow lies after its own workspace.
std::size_t overflow_offset(const kernels::Sum& problem) {
  return kernels::round_up(kernels::workspace_bytes(problem), sizeof(int));
}

std::size_t checked_sum_workspace_bytes(const kernels::Sum& problem) {
  return kernels::reports_overflow(problem) ? overflow_offset(problem) + sizeof(int)
                                            : kernels::workspace_bytes(problem);
}

/// As kernels::sum. But an exact sum of int64 waits for the stream, and throws SumOverflow if it did not fit.
void checked_sum(kernels::Sum problem, kernels::Workspace workspace, kernels::Stream stream) {
  if (!kernels::reports_overflow(problem)) return kernels::sum(problem, workspace, stream);
  cudaStreamCaptureStatus capture{};
  kernels::check(cudaStreamIsCapturing(stream, &capture), "reading the stream's state");
  if (capture != cudaStreamCaptureStatusNone) {
    throw std::invalid_argument("an exact sum of int64 waits to see whether it fits, so a CUDA graph cannot hold it");
  }
  kernels::require_workspace(workspace, checked_sum_workspace_bytes(problem));
  problem.overflow = reinterpret_cast<int*>(static_cast<std::byte*>(workspace.data) + overflow_offset(problem));
  kernels::sum(problem, workspace, stream);

  const char* const doing = "reading whether the sum fits";
  int overflowed = 0;
  kernels::check(cudaMemcpyAsync(&overflowed, problem.overflow, sizeof(int), cudaMemcpyDeviceToHost, stream), doing);
  kernels::check(cudaMemsetAsync(problem.overflow, 0, sizeof(int), stream), doing);
  kernels::check(cudaStreamSynchronize(stream), doing);
  if (overflowed != 0) throw SumOverflow(DType::int64);
}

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

  std::size_t workspace_bytes(const kernels::WeightQuantisation& job) const override {
    return kernels::workspace_bytes(job);
  }

  void quantise(int device, const kernels::WeightQuantisation& job, kernels::Workspace workspace,
                kernels::Stream stream) const override {
    const CurrentDevice current(device);
    kernels::quantise_weight(job, workspace, stream);
  }

  void dequantise(int device, const kernels::WeightDequantisation& job, kernels::Stream stream) const override {
    const CurrentDevice current(device);
    kernels::dequantise_weight(job, stream);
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
