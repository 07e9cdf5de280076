// How shapes combine.
#pragma once

#include <optional>
#include <utility>

#include "ulpbench/tensor.hpp"

namespace ulpbench {

/// NumPy's rule, or nothing if the shapes disagree.
inline std::optional<Shape> broadcast_shape(Shape first, Shape second) {
  if (first.size() < second.size()) std::swap(first, second);
  second.insert(second.begin(), first.size() - second.size(), 1);
  for (std::size_t axis = 0; axis < first.size(); ++axis) {
    if (first[axis] == 1) first[axis] = second[axis];
    if (second[axis] != 1 && second[axis] != first[axis]) return std::nullopt;
  }
  return first;
}

}  // namespace ulpbench
