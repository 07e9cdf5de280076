// Launches that check their own status. After <<<...>>> only cudaGetLastError tells, and that would also take an
// earlier error of the caller's for ours.
#pragma once

#include <cuda_runtime.h>

#include "kernels/runtime/device.hpp"

namespace ulpbench::kernels {

struct Grid {
  dim3 blocks;
  dim3 threads;
  Stream stream = nullptr;
  int shared_bytes = 0;
  /// Programmatic dependent launch: it may start before the launch ahead of it ends, and must itself wait for that.
  bool is_dependent_launch = false;
  int blocks_in_cluster = 0;  ///< Along the first side. Only Hopper has clusters.

  template <class Kernel, class... Arguments>
  void launch(const char* doing, Kernel kernel, const Arguments&... arguments) const {
    if (shared_bytes > 0) {
      check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes), doing);
    }
    launch_reserved(doing, kernel, arguments...);
  }

  /// For a kernel whose shared memory has been reserved.
  template <class Kernel, class... Arguments>
  void launch_reserved(const char* doing, Kernel kernel, const Arguments&... arguments) const {
    cudaLaunchAttribute attributes[2] = {};
    cudaLaunchConfig_t config{blocks, threads, static_cast<std::size_t>(shared_bytes), stream, attributes, 0};
    const auto add = [&](cudaLaunchAttributeID id) -> cudaLaunchAttributeValue& {
      attributes[config.numAttrs].id = id;
      return attributes[config.numAttrs++].val;
    };
    if (is_dependent_launch)
      add(cudaLaunchAttributeProgrammaticStreamSerialization).programmaticStreamSerializationAllowed = 1;
    if (blocks_in_cluster > 0)
      add(cudaLaunchAttributeClusterDimension).clusterDim = {static_cast<unsigned>(blocks_in_cluster), 1, 1};
    check(cudaLaunchKernelEx(&config, kernel, arguments...), doing);
  }
};

}  // namespace ulpbench::kernels
