#include "bench/backend/choose_backend.hpp"

#include <fmt/format.h>

#include "launch/gpu_code.hpp"

namespace ulpbench::bench {
namespace {

/// The flag that asks for a GPU, if any does.
std::string gpu_flag(const BackendRequest& request) {
  if (request.profile) return "--profile";
  if (!request.also_needs_gpu.empty()) return request.also_needs_gpu;
  if (request.device) return "--device";
  return request.backend == "gpu" ? "--backend gpu" : "";
}

void require_one_of(std::string_view flag, const std::string& value, std::string_view first, std::string_view second) {
  if (value.empty() || value == first || value == second) return;
  throw std::invalid_argument(fmt::format("{} '{}': choose {} or {}", flag, value, first, second));
}

}  // namespace

Platform choose_platform(const BackendRequest& request, const std::function<void(const std::string&)>& on_note) {
  require_one_of("--backend", request.backend, "gpu", "model");
  require_one_of("--cublas", request.cublas, "best", "heuristic");
  const Arch arch = request.arch.empty() ? kDefaultArch : parse_arch(request.arch);
  const std::string needs_gpu = gpu_flag(request);
  if (request.backend == "model") {
    if (needs_gpu.empty() && request.cublas.empty()) return {arch};
    throw std::invalid_argument((needs_gpu.empty() ? "--cublas" : needs_gpu) + " does not go with --backend model");
  }
  try {
    // A profile should hold one launch of each row, and none of cuBLAS's other candidates.
    const bool autotunes = request.cublas.empty() ? !request.profile : request.cublas == "best";
    const Arch found = launch::gpu_launchers().arch_of(request.device.value_or(0));
    if (request.arch.empty() || found == arch) return {found, true, autotunes ? "best" : "heuristic"};
    throw std::invalid_argument(
        fmt::format("--arch {}: this GPU is {}; add --backend model to replay another", request.arch, name_of(found)));
  } catch (const launch::NoGpu& reason) {
    if (!needs_gpu.empty()) throw std::invalid_argument(needs_gpu + " needs a GPU, but " + reason.what());
    on_note(fmt::format("Using the CPU replay: {}.", reason.what()));
    return {arch};
  }
}

std::unique_ptr<Backend> choose_backend(const BackendRequest& request,
                                        const std::function<void(const std::string&)>& on_note) {
  const Platform platform = choose_platform(request, on_note);
  if (!platform.on_gpu) return make_model_backend(platform.arch);
  return ULPBENCH_FROM_GPU_CODE(ulpbench_gpu_make_backend)(
      {request.device.value_or(0), platform.cublas_mode == "best"});
}

}  // namespace ulpbench::bench
