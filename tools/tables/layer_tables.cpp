#include "tools/tables/layer_tables.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "report/results.hpp"
#include "report/rows/layers.hpp"

namespace ulpbench::tools {
namespace {

using io::Row;
using report::RowGroup;
using report::TextColumn;

constexpr const char* kNoRows = "*No recorded results have such rows; `tools/record` measures them.*\n";

std::string time_cell(const Row& row) { return report::format_time(row.time_us); }
std::string times(double ratio) { return fmt::format("{:.2f}×", ratio); }

std::string layer_total_table(const RowGroup& products) {
  const std::vector<report::LayerTotal> totals = report::layer_totals(products, report::full_label_of);
  RowGroup rows;
  for (const report::LayerTotal& total : totals) rows.push_back(&total.row);
  std::vector<TextColumn> columns{column_of("Variant", rows, name_cell, true)};
  for (std::size_t pass = 0; pass < io::kPasses.size(); ++pass) {
    TextColumn& column = columns.emplace_back(TextColumn{std::string(io::kPasses[pass])});
    for (const report::LayerTotal& total : totals) {
      column.cells.push_back(total.pass_times_us[pass] ? report::format_time(total.pass_times_us[pass]) : "none");
    }
  }
  const auto worst_error = [](const Row& row) { return row.status == io::Status::unsupported ? "" : error_cell(row); };
  columns.push_back(column_of("Total", rows, time_cell));
  columns.push_back(column_of("Worst error", rows, worst_error));
  columns.push_back(
      column_of("Worst row", rows, [](const Row& row) { return report::format_error(row.worst_row_error); }));
  return fmt::format("**Total of {}**\n\n{}", report::describe_layers(products), markdown_table(columns));
}

/// Of the rows that have this label, or nothing if none has.
struct Ratios {
  double mean = 0;
  double slowest = INFINITY;
};

std::optional<Ratios> ratios_of(const RowGroup& rows, const std::string& label) {
  Ratios ratios;
  double logarithms = 0;
  int count = 0;
  for (const Row* row : rows) {
    if (name_cell(*row) != label) continue;
    logarithms += std::log(*row->speed_vs_peer);
    ratios.slowest = std::min(ratios.slowest, *row->speed_vs_peer);
    ++count;
  }
  if (count == 0) return std::nullopt;
  ratios.mean = std::exp(logarithms / count);
  return ratios;
}

std::int64_t tokens_of(const Row& row) { return extents_of(row.shape).front(); }

}  // namespace

std::string layer_total_tables(std::span<const io::Run> runs, const Wanted& wanted) {
  const std::vector<Row> rows = distinct_rows(runs, [&](const Row& row) { return !row.pass.empty() && wanted(row); });
  std::vector<std::string> tables;
  for (const RowGroup& products : report::group_rows(report::pointers_to(rows), report::layer_setting_key)) {
    tables.push_back(layer_total_table(products));
  }
  return tables.empty() ? kNoRows : fmt::to_string(fmt::join(tables, "\n"));
}

std::string ratios_by_tokens_table(std::span<const io::Run> runs, const Wanted& wanted) {
  std::vector<Row> rows = distinct_rows(runs, [&](const Row& row) { return row.pass.empty() && wanted(row); });
  std::erase_if(rows, [](const Row& row) { return !row.speed_vs_peer; });
  if (rows.empty()) return kNoRows;
  std::ranges::stable_sort(rows, {}, tokens_of);
  const RowGroup all = report::pointers_to(rows);
  const auto lines = report::group_rows(all, [](const Row& row) { return std::to_string(tokens_of(row)); });
  std::vector<TextColumn> columns{{"Tokens"}};
  for (const RowGroup& line : lines) columns[0].cells.push_back(std::to_string(tokens_of(*line.front())));

  const std::string first = name_cell(rows.front());
  for (const RowGroup& variant : report::group_rows(all, name_cell)) {
    const std::string label = name_cell(*variant.front());
    TextColumn mean{fmt::format("{} against {}", label, variant.front()->peer)};
    TextColumn slowest{"Slowest"};
    TextColumn cost{"Time over that of " + first};
    const bool is_other_setting = label != first && variant.front()->variant == rows.front().variant;
    for (const RowGroup& line : lines) {
      const auto own = ratios_of(line, label);
      const auto base = ratios_of(line, first);
      mean.cells.push_back(own ? times(own->mean) : "");
      slowest.cells.push_back(own ? times(own->slowest) : "");
      cost.cells.push_back(own && base && is_other_setting ? times(base->mean / own->mean) : "");
    }
    columns.insert(columns.end(), {mean, slowest, cost});
  }
  return markdown_table(columns);
}

std::string row_list_table(std::span<const io::Run> runs, const Wanted& wanted) {
  const std::vector<Row> listed = distinct_rows(runs, [&](const Row& row) { return row.pass.empty() && wanted(row); });
  if (listed.empty()) return kNoRows;
  const RowGroup rows = report::pointers_to(listed);
  return markdown_table(
      {column_of("Variant", rows, name_cell, true),
       column_of(
           "Shape", rows, [](const Row& row) { return pretty_shape(row.shape); }, true),
       column_of("Layout", rows, &Row::layout, true), column_of("Timing", rows, io::timing_of, true),
       column_of("Time", rows, time_cell), column_of(report::throughput_unit(listed.front()), rows, speed_cell),
       column_of("Against its peer", rows, ratio_cell, true),
       column_of("SM clock, MHz", rows, [](const Row& row) { return report::format_amount(row.sm_clock_mhz); }),
       column_of("Joules", rows, [](const Row& row) { return report::format_amount(row.joules); }),
       column_of("Error", rows, error_cell)});
}

}  // namespace ulpbench::tools
