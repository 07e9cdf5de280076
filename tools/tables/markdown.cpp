#include "tools/tables/markdown.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "report/results.hpp"
#include "report/rows/frontier.hpp"
#include "ulpbench/variants.hpp"

namespace ulpbench::tools {

using io::Row;
using report::RowGroup;
using report::TextColumn;

std::vector<Row> distinct_rows(std::span<const io::Run> runs, const std::function<bool(const Row&)>& wanted) {
  RowGroup rows;
  for (const report::Measurement& measurement : report::measurements_of(runs)) {
    if (measurement.row->status != io::Status::unsupported && wanted(*measurement.row)) rows.push_back(measurement.row);
  }
  std::vector<Row> distinct;
  const auto key = [](const Row& row) { return io::row_key(row) + row.cublas_mode; };
  for (const RowGroup& repeats : report::group_rows(rows, key))
    distinct.push_back(report::without_unreliable_figures(report::merge_repeats(repeats)));
  return distinct;
}

std::vector<Row> usual_products(std::span<const io::Run> runs, std::string_view shape, std::string_view timing) {
  return distinct_rows(runs, [&](const Row& row) {
    return row.op == name_of(Operation::gemm) && row.shape == shape && row.dist == "normal" && row.layout == "nt" &&
           io::timing_of(row) == timing && row.pass.empty() && report::full_label_of(row) == row.variant &&
           (io::is_timed(row) || (row.status == io::Status::ok && report::is_contended(row)));
  });
}

std::string markdown_table(std::vector<TextColumn> columns) {
  std::erase_if(columns,
                [](const TextColumn& column) { return std::ranges::all_of(column.cells, &std::string::empty); });
  if (columns.empty()) return {};
  std::string text;
  const auto add_line = [&](const auto& cell_of) {
    for (const TextColumn& column : columns) text += fmt::format("| {} ", cell_of(column));
    text += "|\n";
  };
  add_line([](const TextColumn& column) { return column.title; });
  add_line([](const TextColumn& column) { return column.align_left ? "---" : "---:"; });
  for (std::size_t line = 0; line < columns.front().cells.size(); ++line) {
    add_line([&](const TextColumn& column) { return column.cells[line]; });
  }
  return text;
}

TextColumn column_of(std::string_view title, const RowGroup& rows, const CellOf& cell_of, bool align_left) {
  TextColumn column{std::string(title), align_left, {}};
  for (const Row* row : rows) column.cells.push_back(cell_of(*row));
  return column;
}

std::string name_cell(const Row& row) {
  return fmt::format("`{}`{}{}", row.variant, report::full_label_of(row).substr(row.variant.size()),
                     report::is_emulated(row) ? " (emulated)" : "");
}

std::string speed_cell(const Row& row) {
  return report::is_contended(row) ? "*GPU shared*" : report::format_amount(report::throughput_of(row));
}

std::string error_cell(const Row& row) {
  return row.status == io::Status::ok ? report::format_error(report::ranking_error(row)) : "**failed**";
}

std::string ratio_cell(const Row& row) {
  if (!row.speed_vs_peer || row.peer == row.variant) return {};
  return fmt::format("{:.{}f}× {}", *row.speed_vs_peer, *row.speed_vs_peer < 0.01 ? 4 : 2, row.peer);
}

std::string pretty_shape(std::string shape) {
  for (std::size_t at = 0; (at = shape.find('x', at)) != std::string::npos;) shape.replace(at, 1, "×");
  return shape;
}

}  // namespace ulpbench::tools
