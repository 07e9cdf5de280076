// The replay of a whole product on the GPU, so that every element of a kernel's result can be checked.
// It shares no code with the kernels, and uses no tensor core.
#pragma once

#include <cstddef>

#include "reference/gemm/extents.hpp"
#include "ulpbench/launch.hpp"

namespace ulpbench::bench {

/// A line is a row of A or a column of B.
struct StoredOperand {
  const void* data;
  DType type;
  std::int64_t batch;
  std::int64_t lines;  ///< in each matrix
  std::int64_t k;
  bool k_last;

  constexpr std::int64_t index(std::int64_t matrix, std::int64_t line, std::int64_t term) const {
    return matrix * lines * k + (k_last ? line * k + term : term * lines + line);
  }
};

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

  constexpr StoredOperand stored(Operand which) const {
    const bool is_a = which == Operand::a;
    return {
        is_a ? a : b, operand_type, extents.batch, is_a ? extents.m : extents.n, extents.k, has_k_last(which, layout)};
  }
};

/// The device memory that `replay_on_device` allocates, and frees before it returns.
std::size_t replay_scratch_bytes(const GemmArithmetic& arithmetic, const GemmExtents& extents);

/// Writes the bits of `replay_gemm`, NaN payloads aside, and waits for the stream.
/// Throws std::invalid_argument for what no kernel of ours does: unfused sums in fp64, narrow ones on CUDA cores,
/// and fp8 on Blackwell or through Hopper's mma.sync. Throws std::runtime_error for a CUDA error.
void replay_on_device(const GemmArithmetic& arithmetic, const GemmOrder& order, const DeviceProduct& product,
                      kernels::Stream stream = nullptr);

}  // namespace ulpbench::bench
