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

  /// The columns, rounded up to whole vectors. Those past the edge hold nothing of use.
  int lanes() const { return (columns + 7) / 8 * 8; }
};

template <class Real>
using TileRow = std::array<Real, kTileColumns>;
template <class Real>
using TileSums = std::array<TileRow<Real>, kTileRows>;

/// K goes by in slices that stay in the first-level cache. A slice is a whole number of blocks.
inline constexpr int kSliceLength = 32;

void add_on_tensor_cores(const TensorCore& core, Format accumulator, const TileOperands<float>& operands,
                         TileSums<float>& sums);

void add_on_cuda_cores(Multiplier multiplier, Format accumulator, const TileOperands<float>& operands,
                       TileSums<float>& sums);
void add_on_cuda_cores(Multiplier multiplier, const TileOperands<double>& operands, TileSums<double>& sums);

}  // namespace ulpbench
