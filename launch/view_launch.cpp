#include "launch/view_launch.hpp"

#include <span>

namespace ulpbench::launch {
namespace {

// NOLINTNEXTLINE(performance-no-int-to-ptr): frameworks give addresses as numbers.
void* pointer(std::uintptr_t address) { return reinterpret_cast<void*>(address); }

struct PointTo {
  const Addresses& addresses;

  Descriptor operator()(kernels::Gemm gemm) const {
    gemm.a = pointer(addresses.operands[0]);
    gemm.b = pointer(addresses.operands[1]);
    gemm.c = pointer(addresses.result);
    if (gemm.b_is_quantised) {
      gemm.weight_scales.tensor = static_cast<const float*>(pointer(addresses.scales[0]));
      gemm.weight_scales.blocks = pointer(addresses.scales[1]);
      return gemm;
    }
    gemm.scales_a = static_cast<const float*>(pointer(addresses.scales[0]));
    gemm.scales_b = static_cast<const float*>(pointer(addresses.scales[1]));
    return gemm;
  }
  Descriptor operator()(kernels::Sum sum) const {
    sum.x = pointer(addresses.operands[0]);
    sum.y = pointer(addresses.result);
    return sum;
  }
};

void walk(const Descriptor& descriptor, std::span<const Repeat> repeats, Addresses addresses,
          const std::function<void(const Descriptor&)>& launch) {
  if (repeats.empty()) return launch(std::visit(PointTo{addresses}, descriptor));
  const auto& [count, step] = repeats.front();
  for (std::int64_t i = 0; i < count; ++i) {
    walk(descriptor, repeats.subspan(1), addresses, launch);
    addresses = {{addresses.operands[0] + step.operands[0], addresses.operands[1] + step.operands[1]},
                 addresses.result + step.result};
  }
}

}  // namespace

void for_each_launch(const ViewLaunch& plan, const Addresses& addresses,
                     const std::function<void(const Descriptor&)>& launch) {
  walk(plan.descriptor, plan.repeats, addresses, launch);
}

std::size_t workspace_bytes(const ViewLaunch& plan, int device, Addresses addresses) {
  constexpr std::uintptr_t kAnyAlignedAddress = 256;
  if (!plan.scale_shapes.empty()) addresses.scales.fill(kAnyAlignedAddress);
  // The worst aligned launch needs the most. Or-ing the steps into an address gives it that alignment.
  for (const Repeat& repeat : plan.repeats) {
    addresses.operands[0] |= repeat.step.operands[0];
    addresses.operands[1] |= repeat.step.operands[1];
  }
  return gpu_launchers().workspace_bytes(device, std::visit(PointTo{addresses}, plan.descriptor));
}

}  // namespace ulpbench::launch
