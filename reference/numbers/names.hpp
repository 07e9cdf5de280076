// The names of an enum, kept as an array in the order of its values.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace ulpbench {

/// Throws std::invalid_argument, such as "unknown type 'fp12'; choose from fp64, fp32, ...".
std::size_t position_of_name(std::string_view name, std::span<const std::string_view> names, std::string_view noun);

template <class Enum>
Enum parse_name(std::string_view name, std::span<const std::string_view> names, std::string_view noun) {
  return static_cast<Enum>(position_of_name(name, names, noun));
}

}  // namespace ulpbench
