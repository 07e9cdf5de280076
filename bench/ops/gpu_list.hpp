// The GPU part of each operation in list.hpp. Only code in ulpbench_gpu.so can call this.
#pragma once

#include "bench/gpu/operation.hpp"

namespace ulpbench::bench {

// Each is defined in its operation's gpu/operation.cpp.
std::unique_ptr<GpuOperation> make_gpu_gemm();
std::unique_ptr<GpuOperation> make_gpu_sum();
std::unique_ptr<GpuOperation> make_gpu_affine();

inline std::unique_ptr<GpuOperation> make_gpu_operation(Operation operation) {
  switch (operation) {
    case Operation::gemm: return make_gpu_gemm();
    case Operation::sum: return make_gpu_sum();
    case Operation::affine: return make_gpu_affine();
  }
  throw std::invalid_argument("unknown operation");
}

}  // namespace ulpbench::bench
