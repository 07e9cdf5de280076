// The backend that times real kernels. This header needs no CUDA.
#pragma once

#include "bench/backend/backend.hpp"

namespace ulpbench::bench {

struct GpuOptions {
  int device = 0;  ///< It is the thread's current one while the backend lives.
  bool time_cublas_candidates = true;
};

/// It is in ulpbench_gpu.so, which exports the pointer. Throws as launch::Device does.
std::unique_ptr<Backend> make_gpu_backend(const GpuOptions& options);
extern "C" decltype(&make_gpu_backend) const ulpbench_gpu_make_backend;

}  // namespace ulpbench::bench
