// The affine map's launcher.
#include "bench/gpu/operation.hpp"

#include "launch/affine/binding.hpp"

namespace ulpbench::bench {
namespace {

class GpuAffine final : public GpuOperation {
  Launcher our_launcher(const DeviceProblem&, const Contender& ours, DeviceBuffer&) override {
    const auto launch = [method = launch::affine_method(*ours.variant)](const DeviceProblem& arrays,
                                                                        kernels::Stream stream) {
      kernels::affine({.method = method,
                       .batch = arrays.problem.shape[0],
                       .a = static_cast<const float*>(arrays.operands[0].data),
                       .b = static_cast<const float*>(arrays.operands[1].data),
                       .y = static_cast<float*>(arrays.result.data)},
                      stream);
    };
    return {.launch = launch};
  }
};

}  // namespace

std::unique_ptr<GpuOperation> make_gpu_affine() { return std::make_unique<GpuAffine>(); }

}  // namespace ulpbench::bench
