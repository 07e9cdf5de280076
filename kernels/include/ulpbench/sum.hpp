// Sums of a tensor on the GPU, whole or over one axis. See launch.hpp for the rules that all launchers follow.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ulpbench/launch.hpp"

namespace ulpbench::kernels {

/// The variants of the same names in `ulpbench list`.
enum class SumMethod { sequential, atomic, shuffle_atomic, shuffle, tree, shuffle_narrow, kahan, fp64, exact };

/// `x` is a dense row-major outer × length × inner tensor, and `y`, its sum over the middle axis, is outer × inner.
/// Any axis of any dense tensor can be seen so. For a whole tensor, set only `length`.
struct Sum {
  SumMethod method = SumMethod::shuffle;
  std::int64_t outer = 1;
  std::int64_t length = 0;
  std::int64_t inner = 1;
  const void* x = nullptr;  ///< Aligned to its element. Further alignment changes the speed, never the bits.
  void* y = nullptr;
  Type operand_type = Type::fp32;  ///< fp64, fp32, fp16, bf16, int8 to int64, or boolean (bytes of 0 or 1)
  Type result_type = Type::fp32;   ///< fp32, fp16 or bf16 for floats, or fp64 for fp64; else int8 to int64, which wrap
  /// `exact` never wraps silently. It refuses narrow integers whose sum might not fit the result. For int64 it needs
  /// this flag in device memory, which it sets to 1 if any sum does not fit, and never clears.
  int* overflow = nullptr;
  /// Whether the order of the additions is that of an `outer` of 1, so that a sum's bits do not depend on `outer`.
  bool invariant = false;
};

/// The workspace that `sum` needs. It is under 4 MiB for a whole tensor of any length.
std::size_t workspace_bytes(const Sum& problem);

void sum(const Sum& problem, Workspace workspace, Stream stream);

}  // namespace ulpbench::kernels
