// The two kinds of hardware that add products into a tile's running sums.
#pragma once

#include <array>
#include <cstdint>

#include "reference/gemm/lines.hpp"
#include "reference/gemm/step.hpp"

namespace ulpbench {

/// One pass over a tile: `length` terms of each of its lines.
template <class Real>
struct TileOperands {
  const Real* a = nullptr;
  const Real* b = nullptr;
  std::int64_t line_stride = 0;
  std::int64_t length = 0;
  int rows = 0;
  int columns = 0;
};

template <class Real>
using TileRow = std::array<Real, kTileColumns>;
template <class Real>
using TileSums = std::array<TileRow<Real>, kTileRows>;

/// K goes by in slices that stay in the first-level cache. A slice is a whole number of blocks.
inline constexpr int kSliceLength = 32;

/// Loops over columns run on to the end of a vector. The sums past the edge are of no use.
constexpr int whole_vectors(int columns) { return (columns + 7) & ~7; }

/// Puts the lines side by side, with zeros after their last term and up to the end of a vector.
template <class Real>
void transpose_slice(const Real* lines, std::int64_t line_stride, int count, int length,
                     std::array<TileRow<Real>, kSliceLength>& slice) {
  if (length < kSliceLength || count < whole_vectors(count)) slice = {};
  for (int line = 0; line < count; ++line) {
    for (int k = 0; k < length; ++k) slice[k][line] = lines[line * line_stride + k];
  }
}

void add_on_tensor_cores(const TensorCore& core, Format accumulator, const TileOperands<float>& operands,
                         TileSums<float>& sums);

void add_on_cuda_cores(Multiplier multiplier, Format accumulator, const TileOperands<float>& operands,
                       TileSums<float>& sums);
void add_on_cuda_cores(Multiplier multiplier, const TileOperands<double>& operands, TileSums<double>& sums);

}  // namespace ulpbench
