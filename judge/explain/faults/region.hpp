// Where in a result some elements lie. The result is seen as a table whose rows count through the batch.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "judge/explain/formula/formula.hpp"

namespace ulpbench::explain {

class Region {
 public:
  /// `indices` are in rising order and not empty, and must outlive the region.
  Region(const Observed& observed, std::span<const std::int64_t> indices);

  /// Such as "every element", "rows 32 to 39 and columns 32 to 39" or "rows 0 to 31 of columns 32 to 63".
  std::string text() const;
  /// Lines of a small picture, in which darker cells hold more of the elements. None for a vector.
  std::vector<std::string> picture() const;

  bool is_nearly_all() const;
  /// Whether they are a small share of the result, and most have no neighbour among them.
  bool is_sparse() const;

  /// Whether they are the rows, the columns or both from some multiple of 8 on: the tiles that a grid which was
  /// rounded down leaves out.
  bool is_ragged_edge() const;
  /// The connected component of the first element. Empty if it is larger than a tile.
  std::vector<std::int64_t> first_patch() const;

 private:
  struct Cell {
    std::int64_t row = 0;
    std::int64_t column = 0;
  };
  /// For each row or column, how many of its elements the result shows, and how many of those are in the region.
  struct Tally {
    std::vector<std::int64_t> shown;
    std::vector<std::int64_t> inside;

    std::vector<std::int64_t> lines(double least_share) const;
  };

  Cell cell_of(std::int64_t index) const;
  std::vector<std::int64_t> neighbours(std::int64_t index) const;
  bool is_whole_lines() const;

  const Observed& observed_;
  std::span<const std::int64_t> indices_;
  std::int64_t width_;
  Tally rows_;
  Tally columns_;
};

/// An element's coordinates in the whole result, such as "[3, 17]".
std::string coordinates(const Observed& observed, std::int64_t index);

}  // namespace ulpbench::explain
