#include "kernels/runtime/device.hpp"

#include <cuda.h>

#include <cstdint>
#include <stdexcept>
#include <string>

#include "kernels/runtime/arch.hpp"

namespace ulpbench::kernels {

int device_attribute(cudaDeviceAttr attribute) {
  int device = 0;
  int value = 0;
  check(cudaGetDevice(&device), "finding the current GPU");
  check(cudaDeviceGetAttribute(&value, attribute, device), "reading the GPU's properties");
  return value;
}

void check(cudaError_t status, const char* doing) {
  if (status != cudaSuccess) {
    cudaGetLastError();  // The runtime would keep this error, and the next launch that asks would take it for its own.
    throw std::runtime_error(std::string("CUDA error while ") + doing + ": " + cudaGetErrorString(status));
  }
}

void* driver_function(const char* name, int version) {
  void* function = nullptr;
  check(cudaGetDriverEntryPointByVersion(name, &function, version, cudaEnableDefault), "calling the driver");
  if (function == nullptr) throw std::runtime_error(std::string("this driver is too old to have ") + name);
  return function;
}

bool is_in_green_context(Stream stream) {
  static const auto context_of =
      reinterpret_cast<decltype(&cuStreamGetGreenCtx)>(driver_function("cuStreamGetGreenCtx", 12040));
  CUgreenCtx context = nullptr;
  return context_of(stream, &context) == CUDA_SUCCESS && context != nullptr;
}

int multiprocessor_count() { return device_attribute(cudaDevAttrMultiProcessorCount); }

int compute_capability() {
  return 10 * device_attribute(cudaDevAttrComputeCapabilityMajor) + device_attribute(cudaDevAttrComputeCapabilityMinor);
}

Arch current_arch() {
  if (const std::optional<Arch> arch = arch_of_capability(compute_capability())) return *arch;
  throw std::runtime_error("the kernels need a GPU of compute capability 8.0 (Ampere) or later");
}

void require_workspace(Workspace workspace, std::size_t needed_bytes) {
  if (needed_bytes == 0) return;
  if (workspace.data == nullptr || workspace.bytes < needed_bytes) {
    throw std::invalid_argument("this problem needs a workspace of " + std::to_string(needed_bytes) +
                                " bytes, but got " + std::to_string(workspace.data ? workspace.bytes : 0));
  }
  if (reinterpret_cast<std::uintptr_t>(workspace.data) % 256 != 0) {
    throw std::invalid_argument("the workspace must be aligned to 256 bytes");
  }
}

}  // namespace ulpbench::kernels
