// Shapes as the command line writes them.
#pragma once

#include <string_view>
#include <vector>

#include "ulpbench/tensor.hpp"

namespace ulpbench::bench {

/// Extents are joined by `x`, and each is a number, a power `2^20`, or a range `16..65536` that doubles at each step.
/// Several ranges step together. Throws std::invalid_argument for anything else.
std::vector<Shape> parse_shapes(std::string_view text);

/// The values of --layer, each INxOUT, and of --tokens, in the same spellings. Both throw as parse_shapes does.
std::vector<Shape> parse_layers(std::string_view text);
std::vector<std::int64_t> parse_tokens(std::string_view text);

}  // namespace ulpbench::bench
