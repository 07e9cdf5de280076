// The backend that times real kernels. This header needs no CUDA.
#pragma once

#include <memory>

#include "bench/runner/backend.hpp"

namespace ulpbench::bench {

struct GpuOptions {
  int device = 0;
  bool time_cublas_candidates = true;
};

/// No GPU, no driver, a card before Ampere, or a build without CUDA.
struct NoGpu : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Throws NoGpu, or std::invalid_argument if there are GPUs but not this one.
std::unique_ptr<Backend> make_gpu_backend(const GpuOptions& options);

}  // namespace ulpbench::bench
