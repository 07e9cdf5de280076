// How messages name the user's tensors, and the checks that all of them get.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <string>

#include "ulpbench/explain.hpp"

namespace ulpbench::explain {

inline std::string text_of(const Shape& shape) { return shape.empty() ? "a scalar" : to_string(shape); }

inline std::string label(const Input& input, std::string_view role) {
  return fmt::format("{} ({})", input.name.empty() ? role : input.name, text_of(input.values.shape()));
}

inline bool is_elided(const Input& input) {
  return std::ranges::any_of(input.gap_after, [](std::int64_t leading) { return leading >= 0; });
}

inline void require_whole(const Input& input, std::string_view role) {
  if (is_elided(input)) {
    throw std::invalid_argument(label(input, role) + " is printed with '...', but every element of it is needed");
  }
}

}  // namespace ulpbench::explain
