// Where in a result some elements lie. The result is seen as a table whose rows count through the batch.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "judge/explain/formula/formula.hpp"
#include "judge/verdict/location.hpp"

namespace ulpbench::explain {

class Region {
 public:
  /// `indices` are in rising order and not empty, and must outlive the region.
  Region(const Observed& observed, std::span<const std::int64_t> indices);

  std::string text() const { return location_of(observed_.formula.result_shape, positions(), observed_.positions); }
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
  Positions positions() const { return observed_.positions.empty() ? indices_ : positions_; }
  std::vector<std::int64_t> neighbours(std::int64_t index) const;

  const Observed& observed_;
  std::span<const std::int64_t> indices_;
  /// Where the elements lie in the whole result, if only a part of it is given.
  std::vector<std::int64_t> positions_;
  std::int64_t width_;
  std::int64_t height_;
};

}  // namespace ulpbench::explain
