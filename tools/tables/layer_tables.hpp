// The tables of a model's layers, under either timing. Each says so if no recorded row is wanted.
#pragma once

#include "tools/tables/markdown.hpp"

namespace ulpbench::tools {

using Wanted = std::function<bool(const io::Row&)>;

/// A table for each setting of the rows that `run --layer` made.
std::string layer_total_tables(std::span<const io::Run> runs, const Wanted& wanted);

/// Our speed over the peer's: a line for each M, with the geometric mean of its shapes, and the slowest.
std::string ratios_by_tokens_table(std::span<const io::Run> runs, const Wanted& wanted);

/// A line for each row that is not from `run --layer`.
std::string row_list_table(std::span<const io::Run> runs, const Wanted& wanted);

}  // namespace ulpbench::tools
