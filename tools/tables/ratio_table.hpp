// Each variant's speed over its peer's, over all the problems that were recorded.
#pragma once

#include "tools/tables/markdown.hpp"

namespace ulpbench::tools {

/// A line for each variant, timing and peer: the number of problems, their geometric mean, and both extremes.
std::string ratio_table(std::span<const io::Run> runs, const std::function<bool(const io::Row&)>& wanted);

}  // namespace ulpbench::tools
