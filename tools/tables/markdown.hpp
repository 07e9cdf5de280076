// What the tables of the documentation share: their rows, their cells and their Markdown.
#pragma once

#include <functional>

#include "report/rows/sweep.hpp"
#include "report/rows/text.hpp"

namespace ulpbench::tools {

using CellOf = std::function<std::string(const io::Row&)>;

/// The wanted rows that are supported, with their repeats merged.
std::vector<io::Row> distinct_rows(std::span<const io::Run> runs, const std::function<bool(const io::Row&)>& wanted);

/// The timed products of one shape on normal inputs, in layout nt and with the usual path and split, each once. A
/// contended row is among them, without its speeds.
std::vector<io::Row> usual_products(std::span<const io::Run> runs, std::string_view shape, std::string_view timing);

/// A column whose cells are all empty is left out.
std::string markdown_table(std::vector<report::TextColumn> columns);
report::TextColumn column_of(std::string_view title, const report::RowGroup& rows, const CellOf& cell_of,
                             bool align_left = false);

/// With a multiplication sign between the extents.
std::string pretty_shape(std::string shape);
std::string name_cell(const io::Row& row);
std::string speed_cell(const io::Row& row);
std::string error_cell(const io::Row& row);
std::string ratio_cell(const io::Row& row);

}  // namespace ulpbench::tools
