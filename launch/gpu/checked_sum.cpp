#include "launch/gpu/checked_sum.hpp"

#include <stdexcept>

#include "kernels/reduce/plan.hpp"
#include "kernels/runtime/device.hpp"
#include "kernels/runtime/integers.hpp"
#include "ulpbench/reduce.hpp"

namespace ulpbench::launch {
namespace {

std::size_t overflow_offset(const kernels::Sum& problem) {
  return kernels::round_up(kernels::workspace_bytes(problem), sizeof(int));
}

}  // namespace

std::size_t checked_sum_workspace_bytes(const kernels::Sum& problem) {
  return kernels::reports_overflow(problem) ? overflow_offset(problem) + sizeof(int)
                                            : kernels::workspace_bytes(problem);
}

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

}  // namespace ulpbench::launch
