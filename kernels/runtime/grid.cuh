// Launches that check their own status. After <<<...>>> only cudaGetLastError tells, and that would also take an
// earlier error of the caller's for ours.
#pragma once

#include <cuda_runtime.h>

#include "kernels/runtime/device.hpp"

namespace ulpbench::kernels {

struct Grid {
  dim3 blocks;
  int threads = 0;
  Stream stream = nullptr;
  int shared_bytes = 0;
  /// Programmatic dependent launch: it may start before the launch ahead of it ends, and must itself wait for that.
  bool is_dependent_launch = false;

  template <class Kernel, class... Arguments>
  void launch(const char* doing, Kernel kernel, const Arguments&... arguments) const {
    if (shared_bytes > 0) {
      check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes), doing);
    }
    cudaLaunchAttribute early{.id = cudaLaunchAttributeProgrammaticStreamSerialization};
    early.val.programmaticStreamSerializationAllowed = 1;
    const cudaLaunchConfig_t config{blocks, dim3(threads), static_cast<std::size_t>(shared_bytes),
                                    stream, &early,        is_dependent_launch ? 1U : 0U};
    check(cudaLaunchKernelEx(&config, kernel, arguments...), doing);
  }
};

}  // namespace ulpbench::kernels
