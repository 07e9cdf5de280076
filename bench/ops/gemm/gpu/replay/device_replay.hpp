// The replay of a whole product on the GPU, so that every element of a kernel's result can be checked.
// It shares no code with the kernels, and uses no tensor core.
#pragma once

#include <cstddef>

#include "reference/gemm/extents.hpp"
#include "ulpbench/launch.hpp"

namespace ulpbench::bench {

/// Dense arrays in device memory.
struct DeviceProduct {
  GemmExtents extents;
  const void* a = nullptr;
  const void* b = nullptr;
  void* result = nullptr;
  DType operand_type = DType::fp32;
  DType result_type = DType::fp32;
  Layout layout = Layout::nt;
  /// The scales of operands that are already quantised, laid out as `kernels::Gemm` has them.
  const float* scales_a = nullptr;
  const float* scales_b = nullptr;
};

/// The device memory that `replay_on_device` allocates, and frees before it returns.
std::size_t replay_scratch_bytes(const GemmArithmetic& arithmetic, const GemmExtents& extents);

/// Writes the bits of `replay_gemm`, NaN payloads aside, and waits for the stream.
/// Throws std::invalid_argument for what no kernel of ours does: unfused sums in fp64, narrow ones on CUDA cores,
/// and fp8 on Blackwell or through Hopper's mma.sync. Throws std::runtime_error for a CUDA error.
void replay_on_device(const GemmArithmetic& arithmetic, const GemmOrder& order, const DeviceProduct& product,
                      kernels::Stream stream = nullptr);

}  // namespace ulpbench::bench
