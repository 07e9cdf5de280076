// A product as dot products of lines: the chosen rows of A and columns of B, each copied out with K running fastest.
// The replay, the reference and the bound all start here, and never meet layouts, batches or selections.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ulpbench/replay.hpp"

namespace ulpbench {

/// Some lines of an operand, counted through its batch.
struct Lines {
  const Tensor* tensor = nullptr;
  bool k_last = true;
  std::vector<std::int64_t> indices;

  std::int64_t count() const { return std::ssize(indices); }
  std::int64_t length() const { return tensor->shape().end()[k_last ? -1 : -2]; }
};

/// The lines one after another, in float or double. A float holds the very bits of an fp32 operand.
template <class Real>
std::vector<Real> gather(const Lines& lines);

inline constexpr int kTileRows = 32;
inline constexpr int kTileColumns = 64;

/// Neighbouring lines of A times neighbouring lines of B.
struct TileSpan {
  std::int64_t row = 0;  ///< of the result, and the position among A's lines
  std::int64_t column = 0;
  std::int64_t b_line = 0;  ///< the column's position among B's lines
  int rows = 0;
  int columns = 0;
};

struct LineProduct {
  Lines a;
  Lines b;
  std::int64_t columns = 0;
  Shape result_shape;
  std::vector<TileSpan> tiles;
  std::vector<double> initial;  ///< for each element of the result, or empty

  std::int64_t k() const { return a.length(); }
  std::int64_t size() const { return a.count() * columns; }
  std::int64_t index_of(const TileSpan& tile, int row, int column) const {
    return (tile.row + row) * columns + tile.column + column;
  }
  bool worth_threads() const;
};

/// Throws std::invalid_argument if the shapes do not fit. It points into the operands.
LineProduct line_product(const Tensor& a, const Tensor& b, const GemmOptions& options);

/// 0 to size - 1 if nothing is chosen. Throws std::invalid_argument for an index out of range.
std::vector<std::int64_t> chosen_or_all(std::span<const std::int64_t> chosen, std::int64_t size);

}  // namespace ulpbench
