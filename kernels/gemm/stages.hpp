// The stages of a product, and the plain values that pass between them:
//
//   stored operands -> prepare (when needed) -> mainloop and epilogue -> sum of the parts (when K is split)
//                   -> guard (when the operands were split)
//
// A product by residues has other stages around the same mainloop: see residues/stages.hpp. The formats of 8
// and 4 bits have a Prepare of their own: see codes/stages.hpp.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/gemm/method.hpp"
#include "kernels/gemm/plan.hpp"

namespace ulpbench::kernels {

/// A batch of matrices with `rows` rows of K values: A, or B transposed.
struct Operand {
  const std::byte* data = nullptr;
  int rows = 0;
  /// Whether neighbours in k are neighbours in memory. Otherwise neighbouring rows are.
  bool k_major = true;
  std::int64_t pitch_bytes = 0;
  /// From one matrix to the next. The planes of a split operand count as matrices: hi, lo, hi, lo, ...
  std::int64_t matrix_bytes = 0;
  /// Under Scaling::per_block, shaped as in Gemm.
  const float* block_scales = nullptr;
};

/// Where the epilogue puts a batch of results, and what it does to them.
struct Output {
  std::byte* data = nullptr;
  Type type = Type::fp32;
  int rows = 0;
  int columns = 0;
  std::int64_t pitch_bytes = 0;
  std::int64_t matrix_bytes = 0;
  /// The factors that undo the scaling of A's rows and B's columns. Null when there was none.
  const float* row_scales = nullptr;
  const float* column_scales = nullptr;
  const float* tensor_scale = nullptr;  ///< In their place, beside a weight that is decoded in registers.
};

/// Whether every row starts on 16 bytes, as TMA, cp.async and vector accesses need.
template <class Matrices>
constexpr bool is_aligned(const Matrices& matrices) {
  return ((std::uintptr_t)matrices.data | matrices.pitch_bytes | matrices.matrix_bytes) % 16 == 0;
}

/// What Prepare tells the guard of a row of A or a column of B. guard/rule.cuh explains the counts.
struct alignas(16) LineRange {
  float largest;  ///< magnitude, which may be an infinity or NaN
  std::uint32_t small;
  std::uint64_t spent_terms;
};

/// Turns one stored operand into K-major, aligned planes of the mainloop's element.
struct Packing {
  Operand source;
  std::byte* planes = nullptr;  ///< Null when this operand is used as it is stored.
  std::int64_t pitch_bytes = 0;
  float* scales = nullptr;
  std::int64_t scales_in_band = 0;  ///< From the block scales of 128 columns of B to those of the next.
  LineRange* ranges = nullptr;
};

struct Preparation {
  Packing a;
  Packing b;
  Type stored = Type::fp32;
  Recipe recipe;
  int k = 0;
  int batch = 0;
  bool only_measures = false;  ///< It finds the scales and largest values of K-major lines, and writes no planes.
};

/// Under Decomposition::residues the mainloop's batch is `most` × `products`.
struct Moduli {
  int most = 0;
  const int* chosen = nullptr;  ///< On the device: only so many are used. Null if all are.
  int products = 1;
};

/// The block scales of a 4-bit B whose codes the mainloop decodes. The rows of both hold whole k-tiles.
struct CodeScales {
  WeightFormat format = WeightFormat::none;
  Type type = Type::fp32;  ///< of int4's
  int load_bytes = 0;      ///< of the scales of one k-tile of a row, which are aligned to that
  int last_k_tile = 0;
  const std::byte* data = nullptr;
  std::int64_t pitch_bytes = 0;
  std::int64_t matrix_bytes = 0;

  /// In a row. A block of int4 is two k-tiles long.
  constexpr int offset_of(int k_tile) const {
    return (format == WeightFormat::int4 ? k_tile / 2 : k_tile) * load_bytes;
  }
};

/// If a second launch does the split-K reduction, `output` holds one matrix for each part of each product.
struct Mainloop {
  Operand a;
  Operand b;
  Output output;
  int k = 0;
  int batch = 0;
  int splits = 1;
  int k_per_split = 0;
  Moduli moduli;
  Type stored = Type::fp32;  ///< Only the fp64 pipeline asks: the others read their own element.
  CodeScales code_scales;
};

void prepare(const Preparation& job, Stream stream);
/// The part of it that gives e4m3 in squares. It finds block scales, but takes those of whole lines as given. The pitch
/// of the planes is a multiple of 8.
void quantise(const Preparation& job, Stream stream);

template <class Policy>
void run_wgmma(const Mainloop& job, const GemmPlan& plan, Stream stream);
template <class Policy>
void run_few_tokens(const Mainloop& job, const GemmPlan& plan, Stream stream);
template <class Policy>
void run_mma(const Mainloop& job, TileShape tile, Stream stream);
template <class Policy>
void run_ffma(const Mainloop& job, TileShape tile, Stream stream);
template <class Policy>
void run_dmma(const Mainloop& job, TileShape tile, Stream stream);

/// Follows the mainloop of that pipeline, and replaces the results that splitting may have spoiled.
void guard_split(const Preparation& job, const Output& output, Pipeline pipeline, Stream stream);

/// Adds each product's `splits` fp32 or fp64 parts in rising k, and hands the total to the epilogue.
void sum_parts(const Output& parts, int splits, int batch, const Output& output, Stream stream);

}  // namespace ulpbench::kernels
