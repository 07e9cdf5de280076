// The matrix product C = A·B on the GPU. See launch.hpp for the rules that all launchers follow.
#pragma once

#include <cstddef>
#include <cstdint>

#include "ulpbench/launch.hpp"
#include "ulpbench/weight.hpp"

namespace ulpbench::kernels {

/// The variants of the same names in `ulpbench list`.
enum class GemmMethod {
  fp32_fma,
  fp32_nofma,
  tf32_trunc,
  tf32_rna,
  tf32_rne,
  fp16,
  bf16,
  fp16_acc16,
  e4m3,
  e5m2,
  e4m3_fast,
  e5m2_fast,
  fp16_scaled,
  e4m3_scaled,
  fp16x3,
  bf16x3,
  tf32x3,
  e4m3_block,
  exact,
  fp64_int8,
  fp64_fma,
  int8,
  int4_weights,
  mxfp4_weights,
  nvfp4_weights,
  int8_weights,
  mxfp8_weights,
  mxfp8,
  mxfp4,
  nvfp4,
};

/// Every array is row-major, and C is M×N. The first letter is for A: `n` is M×K and `t` is K×M. The second is for B:
/// `n` is K×N and `t` is N×K, as a linear layer stores it.
enum class Layout { nt, nn, tn, tt };

/// The tensor-core instructions to use. `best` is wgmma on Hopper and mma.sync elsewhere.
enum class Path { best, wgmma, mma };

/// Values of `Gemm::split_k` besides a number of parts. The plan's own choice, kSplitAuto, may change between
/// releases. Under kSplitInvariant a row's bits depend on nothing but that row and B.
inline constexpr int kSplitAuto = 0;
inline constexpr int kSplitInvariant = -1;
inline constexpr int kMaxSplits = 1024;

/// The range of `Gemm::moduli`.
inline constexpr int kFewestModuli = 6;
inline constexpr int kMostModuli = 16;

/// The batch stride of an operand that is one matrix for the whole batch.
inline constexpr std::int64_t kSameMatrix = INT64_MIN;

struct Gemm {
  GemmMethod method = GemmMethod::fp32_fma;
  std::int64_t m = 0;
  std::int64_t n = 0;
  std::int64_t k = 0;
  const void* a = nullptr;
  const void* b = nullptr;
  void* c = nullptr;
  /// fp32, fp16, bf16, e4m3 or e5m2; for fp64_fma and fp64_int8, fp64 too; and for int8, int8 too.
  Type operand_type = Type::fp32;
  /// fp32, fp16 or bf16; for fp64_fma, fp64_int8 and exact, fp64 too. int8 operands without scales give int32.
  Type result_type = Type::fp32;
  Layout layout = Layout::nt;
  Path path = Path::best;
  /// Elements from one row to the next. Zero means dense.
  std::int64_t lda = 0;
  std::int64_t ldb = 0;
  std::int64_t ldc = 0;
  std::int64_t batch = 1;
  /// Elements from one matrix of the batch to the next. Zero means rows times leading dimension. See kSameMatrix.
  std::int64_t batch_stride_a = 0;
  std::int64_t batch_stride_b = 0;
  std::int64_t batch_stride_c = 0;
  /// Into how many parts K is cut. A part is a multiple of 128 long, so a short K gives fewer.
  /// The bits of exact, fp64_int8 and int8 are the same for any cut, so they take no notice.
  int split_k = kSplitAuto;
  /// The factors of operands that are already in e4m3 or int8: a true value is the stored one times its factor. Give
  /// both or neither. They are dense, aligned to 8 bytes, and shaped alike in every layout:
  ///
  ///                 scales_a                 scales_b
  ///   e4m3_scaled   batch × M                batch × N
  ///   int8          batch × M                batch × N
  ///   e4m3_block    batch × ⌈K/128⌉ × M      batch × ⌈N/128⌉ × ⌈K/128⌉
  const float* scales_a = nullptr;
  const float* scales_b = nullptr;
  /// For fp64_int8: each further modulus costs one int8 product and gives about four bits.
  int moduli = 14;
  /// For int8 and the methods after it: whether `b` holds the codes of a weight in the method's format, with these
  /// scales. It is then dense and batch×N×K, in any layout, and `operand_type` is that of A alone.
  bool b_is_quantised = false;
  WeightScales weight_scales = {};
};

/// The workspace that `gemm` needs on the current device. It depends on the alignment of `a` and `b`; null
/// pointers count as aligned. For exact and fp64_int8 it is at most 2 GiB.
std::size_t workspace_bytes(const Gemm& problem);

void gemm(const Gemm& problem, Workspace workspace, Stream stream);

}  // namespace ulpbench::kernels
