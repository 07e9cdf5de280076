#include "bench/gpu/launcher.hpp"

#include <fmt/format.h>

#include "bench/runner/binding.hpp"
#include "bench/runner/plans.hpp"
#include "bench/runner/user_kernel.hpp"

namespace ulpbench::bench {
namespace {

static_assert(static_cast<int>(DType::boolean) == ULPBENCH_BOOL, "ulpbench_type numbers the types as DType does");

template <class Descriptor, class Launch>
Launcher with_our_workspace(DeviceProblem& device, const Descriptor& descriptor, Launch launch) {
  const std::size_t bytes = kernels::workspace_bytes(descriptor);
  DeviceBuffer& workspace = device.our_workspace;
  workspace.grow_to(bytes);
  return {.launch = [=, &workspace](kernels::Stream stream) { launch(descriptor, {workspace.data(), bytes}, stream); },
          .workspace_bytes = bytes};
}

/// A user's kernel has a workspace to itself, since it may count on what it left there.
template <class Descriptor>
Launcher call_user(const Descriptor& descriptor, int (*launch)(const Descriptor*, const ulpbench_launch*),
                   std::size_t (*workspace_bytes)(const Descriptor*)) {
  const auto workspace = std::make_shared<DeviceBuffer>(workspace_bytes ? workspace_bytes(&descriptor) : 0);
  const auto call = [=](kernels::Stream stream) {
    const ulpbench_launch where{stream, workspace->data(), workspace->size()};
    const int status = launch(&descriptor, &where);
    if (status == ULPBENCH_UNSUPPORTED) throw Unsupported("its launcher does not take this problem");
    if (status == ULPBENCH_OK) return;
    throw std::runtime_error(fmt::format("its launcher returned {} (as a CUDA error: {})", status,
                                         cudaGetErrorString(static_cast<cudaError_t>(status))));
  };
  return {.launch = call, .workspace_bytes = workspace->size()};
}

Launcher our_bare_launcher(DeviceProblem& device, const Contender& contender) {
  const Problem& problem = device.problem;
  void* result = device.result.array().data;
  if (problem.op == Operation::gemm) {
    kernels::Gemm gemm = our_gemm(problem, contender);
    gemm.a = device.operands[0].data();
    gemm.b = device.operands[1].data();
    gemm.c = result;
    return with_our_workspace(device, gemm, kernels::gemm);
  }
  if (problem.op == Operation::sum) {
    kernels::Sum sum = our_sum(problem, contender);
    sum.x = device.operands[0].data();
    sum.y = result;
    return with_our_workspace(device, sum, kernels::sum);
  }
  const kernels::Affine affine{affine_method(*contender.variant), problem.shape[0], device.operands[0].data<float>(),
                               device.operands[1].data<float>(), static_cast<float*>(result)};
  return {.launch = [=](kernels::Stream stream) { kernels::affine(affine, stream); }};
}

}  // namespace

DeviceProblem::DeviceProblem(const Problem& given, const Operands& host)
    : problem(given), result(given.result, element_count(result_shape(given))) {
  for (const Tensor& operand : host.stored) operands.emplace_back(operand.bytes());
}

Launcher our_launcher(DeviceProblem& device, const Contender& contender, Arch arch) {
  Launcher launcher = our_bare_launcher(device, contender);
  launcher.algorithm = describe_plan(device.problem, contender, arch);
  return launcher;
}

Launcher user_launcher(DeviceProblem& device, const Contender& contender) {
  const Problem& problem = device.problem;
  const ulpbench_kernel& kernel = contender.user->interface();
  const auto stored = static_cast<ulpbench_type>(problem.stored);
  const auto result = static_cast<ulpbench_type>(problem.result);
  const void* first = device.operands[0].data();
  void* out = device.result.array().data;
  Launcher launcher;
  if (problem.op == Operation::gemm) {
    const auto [batch, m, n, k] = gemm_extents(problem);
    const void* second = device.operands[1].data();
    const ulpbench_gemm gemm{batch, m, n, k, problem.layout == Layout::nt, stored, result, first, second, out};
    launcher = call_user(gemm, kernel.gemm, kernel.gemm_workspace_bytes);
  } else {
    const auto [outer, length, inner] = sum_extents(problem);
    const ulpbench_sum sum{outer, length, inner, stored, result, first, out};
    launcher = call_user(sum, kernel.sum, kernel.sum_workspace_bytes);
  }
  if (contender.variant) launcher.algorithm = fmt::format("intends {}", contender.variant->name);
  return launcher;
}

std::optional<std::string> why_ours_is_unsupported(const Problem& problem, const Contender& contender, Arch arch) {
  if (problem.op == Operation::affine) return std::nullopt;
  if (problem.op == Operation::sum) return kernels::why_unsupported(our_sum(problem, contender));
  return kernels::why_unsupported(our_gemm(problem, contender), kernel_arch(arch));
}

}  // namespace ulpbench::bench
