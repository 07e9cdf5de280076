// What all launchers share. This header needs no CUDA.
//
// A launcher queues work on a stream of the current device and returns. It allocates nothing, may be called
// from any thread and can be captured in a CUDA graph. It throws std::invalid_argument for a problem that it
// cannot run, and std::runtime_error for a CUDA error.
#pragma once

#include <cstddef>

struct CUstream_st;  // NOLINT(bugprone-reserved-identifier): CUDA's own name

namespace ulpbench::kernels {

/// The same type as cudaStream_t.
using Stream = CUstream_st*;

enum class Type { fp64, fp32, fp16, bf16, e4m3, e5m2, int8, int16, int32, int64, boolean };

constexpr int size_of(Type type) {
  switch (type) {
    case Type::fp64:
    case Type::int64: return 8;
    case Type::fp32:
    case Type::int32: return 4;
    case Type::fp16:
    case Type::bf16:
    case Type::int16: return 2;
    default: return 1;
  }
}

/// `blackwell` is the data centre's, sm_100. `sm120` is that of the GeForce and RTX PRO cards.
enum class Arch { ampere, ada, hopper, blackwell, sm120 };

/// The architecture of the current device. Throws std::runtime_error if there is none, or it predates Ampere.
Arch current_arch();

/// Device memory aligned to 256 bytes, as cudaMalloc gives it. Zero it once. It then serves any number of calls
/// of one operation (products, or sums) on one stream.
struct Workspace {
  void* data = nullptr;
  std::size_t bytes = 0;
};

}  // namespace ulpbench::kernels
