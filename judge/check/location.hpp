// Where in an output some elements lie, in words.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ulpbench/tensor.hpp"

namespace ulpbench::check {

/// Such as "[3, 17]", for an element's place in row-major order.
std::string index_of(const Shape& shape, std::int64_t element);

/// The indices that the elements have along each axis, such as "rows 256 to 259" or "axis 1 at 3, columns 0 to 7".
/// An axis is left out if they have most of its indices.
std::string location_of(const Shape& shape, const std::vector<std::int64_t>& elements);

}  // namespace ulpbench::check
