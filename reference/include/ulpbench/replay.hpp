// A matrix product computed on the CPU, with the very bits that the GPU gives.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ulpbench/arithmetic.hpp"
#include "ulpbench/tensor.hpp"

namespace ulpbench {

/// Some rows and columns of a product. An empty list means all of them.
struct Selection {
  /// Counted through the batch: row r is row r % M of matrix r / M.
  std::vector<std::int64_t> rows;
  std::vector<std::int64_t> columns;
};

struct GemmOptions {
  GemmOrder order;
  Layout layout = Layout::nn;
  DType result_type = DType::fp32;
  /// The accumulator's first value, shaped like the whole result. It is rounded to the accumulator's format, and K
  /// is then never split. With chains it starts the fp32 total; with scales or moduli it is added after they are
  /// undone.
  const Tensor* initial = nullptr;
  Selection selection;
  /// The scales, in fp32, of operands that are already quantised: a true value is the stored one times its scale. Give
  /// them for every operand that the arithmetic scales, or for none. In every layout they have their operand's batch
  /// dimensions, and then one for each block: ⌈M/lines⌉×⌈K/terms⌉ for A, and ⌈K/terms⌉×⌈N/lines⌉ for B. Where a block
  /// takes all of K, that axis may be left out.
  const Tensor* scale_a = nullptr;
  const Tensor* scale_b = nullptr;
  /// Where B has a format of weights, `scale_b` may come alone, and B then holds the codes in any type. This is the
  /// second scale of such a B.
  float tensor_scale_b = 1;
};

/// The arithmetic on operands of this stored type, as the replay applies it. Only those that quantise B alone depend on
/// it: they multiply fp16 in fp16 and all else in bf16, and int4's scales take the type if it has 16 bits.
GemmArithmetic on_operands(GemmArithmetic arithmetic, DType stored);

/// Why this arithmetic does not exist on that architecture and path, or nothing if it does. The path matters only
/// to fp8 on `hopper` and `blackwell`, where `wgmma` stands for the native fp8 unit.
std::optional<std::string> why_unsupported(const GemmArithmetic& arithmetic, const GemmOrder& order);

/// A·B, for operands of any stored type. They may have leading batch dimensions: the same in both, or in one only.
/// The result is batch×M×N, or rows×columns if anything is selected.
/// Under Multiplier::integer, int8 operands without scales are their own codes, and the result may then be int32.
/// Throws std::invalid_argument if the shapes do not fit or the arithmetic is unsupported.
Tensor replay_gemm(const GemmArithmetic& arithmetic, const Tensor& a, const Tensor& b, const GemmOptions& options = {});

/// Whether K is the last axis of this operand as it is stored.
constexpr bool has_k_last(Operand which, Layout layout) {
  return which == Operand::a ? layout != Layout::tn : layout == Layout::nt;
}

/// The values that the arithmetic multiplies in place of this operand's, in fp64 and in the same shape: converted,
/// with the high and low parts added and the scale undone.
Tensor converted_operand(const GemmArithmetic& arithmetic, Operand which, const Tensor& operand,
                         Layout layout = Layout::nn);

}  // namespace ulpbench
