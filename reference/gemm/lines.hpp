// A product as dot products of lines: the chosen rows of A and columns of B, each copied out with K running fastest.
// The replay, the reference and the bound all start here, and never meet layouts, batches or selections.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "reference/numbers/threads.hpp"
#include "ulpbench/replay.hpp"

namespace ulpbench {

/// Some lines of an operand, counted through its batch.
struct Lines {
  const Tensor* tensor = nullptr;
  Operand which = Operand::a;
  Layout layout = Layout::nt;
  Conversion conversion = {};
  const Tensor* scales = nullptr;  ///< the caller's, if the operand is already quantised
  std::vector<std::int64_t> indices;
  float tensor_scale = 1;  ///< the caller's second scale

  bool k_last() const { return has_k_last(which, layout); }
  std::int64_t count() const { return std::ssize(indices); }
  std::int64_t length() const { return tensor->shape().end()[k_last() ? -1 : -2]; }
};

Lines all_lines(const Tensor& operand, Operand which, Layout layout, const Conversion& conversion,
                const Tensor* scales = nullptr);

/// The inverse of `gather` for `all_lines`: a tensor shaped like their operand, whose lines `fill(line, values)` gives.
Tensor scatter(const Lines& lines, DType type, const std::function<void(std::int64_t, std::span<double>)>& fill);

/// The lines one after another, in float or double. A float holds the very bits of an fp32 operand.
template <class Real>
std::vector<Real> gather(const Lines& lines);

/// The scales of some lines, with one for each `terms` of a line. Without any, every scale is 1.
struct LineScales {
  std::vector<float> values;
  std::int64_t per_line = 0;
  std::int64_t terms = 1;

  float at(std::int64_t line, std::int64_t k) const {
    return values.empty() ? 1 : values[line * per_line + (per_line == 1 ? 0 : k / terms)];
  }
};

/// Picks these lines' scales from those of the whole operand.
LineScales gather_scales(const Lines& lines, const Tensor& scales);

/// As `gather`, times the caller's scales if there are any.
std::vector<double> true_values(const Lines& lines);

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

  /// Calls `body(index in the result, position among A's lines, position among B's lines)`, from several threads.
  template <class Body>
  void for_each_element(const Body& body) const {
    parallel_for(std::ssize(tiles), worth_threads(), [&](std::int64_t number) {
      const TileSpan& tile = tiles[number];
      for (int row = 0; row < tile.rows; ++row) {
        for (int column = 0; column < tile.columns; ++column)
          body(index_of(tile, row, column), tile.row + row, tile.b_line + column);
      }
    });
  }
};

/// Throws std::invalid_argument if the shapes, or the options' scales, do not fit. It points into the operands.
LineProduct line_product(const Tensor& a, const Tensor& b, const GemmOptions& options,
                         const GemmArithmetic& arithmetic = {});

/// 0 to size - 1 if nothing is chosen. Throws std::invalid_argument for an index out of range.
std::vector<std::int64_t> chosen_or_all(std::span<const std::int64_t> chosen, std::int64_t size);

}  // namespace ulpbench
