// Where in a result its wrong elements lie, in words.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ulpbench/tensor.hpp"

namespace ulpbench {

/// Elements of a result, by their positions in row-major order.
using Positions = std::span<const std::int64_t>;

/// Such as "[3, 17]".
std::string index_of(const Shape& shape, std::int64_t position);

/// Such as "every element", "rows 32 to 39 and columns 32 to 39", "rows 0 to 31 of columns 32 to 63" or "9 elements
/// within row 5 at position 3 of axis 0". Where only a part of the result is given, `known` holds its elements.
std::string location_of(const Shape& shape, Positions wrong, Positions known = {});

struct WholeLines {
  std::vector<std::int64_t> rows, columns;
};
/// The indices along the last two axes at which nearly every element is wrong, if all wrong elements lie there.
std::optional<WholeLines> whole_lines(const Shape& shape, Positions wrong, Positions known = {});

}  // namespace ulpbench
