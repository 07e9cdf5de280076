#include "tools/tables/ratio_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "ulpbench/variants.hpp"

namespace ulpbench::tools {
namespace {

using io::Row;
using report::RowGroup;

/// The speed of `exact` and `fp16x3` depends on the range of the values, so inputs of a wide range get their own lines.
std::string variant_and_hard_inputs(const Row& row) {
  const bool is_hard = row.dist == "wide" || row.dist == "units" || row.dist == "cancelling";
  return name_cell(row) + (is_hard ? fmt::format(" on `{}` inputs", row.dist) : "");
}

std::string ratio_and_problem(const Row& row) {
  const std::string layout = row.layout.empty() || row.layout == "nt" ? "" : " `" + row.layout + "`";
  return fmt::format("{:.2f}× at {}{}", *row.speed_vs_peer, pretty_shape(row.shape), layout);
}

double geometric_mean(const RowGroup& rows) {
  double logarithms = 0;
  for (const Row* row : rows) logarithms += std::log(*row->speed_vs_peer);
  return std::exp(logarithms / static_cast<double>(rows.size()));
}

}  // namespace

std::string ratio_table(std::span<const io::Run> runs, const std::function<bool(const Row&)>& wanted) {
  std::vector<Row> rows = distinct_rows(runs, wanted);
  std::erase_if(rows, [](const Row& row) { return row.origin != io::Origin::ours || !row.speed_vs_peer; });
  std::ranges::stable_sort(rows, {}, [](const Row& row) {
    return std::tuple(&find_variant(parse_operation(row.op), row.variant), variant_and_hard_inputs(row),
                      std::string(io::timing_of(row)), *row.speed_vs_peer);
  });
  const auto line_of = [](const Row& row) {
    return fmt::format("{} {} {}", variant_and_hard_inputs(row), io::timing_of(row), row.peer);
  };

  report::TextColumn problems{"Problems"};
  report::TextColumn mean{"Mean"};
  RowGroup slowest;
  RowGroup fastest;
  for (const RowGroup& line : report::group_rows(report::pointers_to(rows), line_of)) {
    problems.cells.push_back(std::to_string(line.size()));
    mean.cells.push_back(fmt::format("{:.2f}×", geometric_mean(line)));
    slowest.push_back(line.front());
    fastest.push_back(line.back());
  }
  return markdown_table(
      {column_of("Variant", slowest, variant_and_hard_inputs, true), column_of("Peer", slowest, &Row::peer, true),
       column_of("Timing", slowest, io::timing_of, true), problems, mean,
       column_of("Slowest", slowest, ratio_and_problem, true), column_of("Fastest", fastest, ratio_and_problem, true)});
}

}  // namespace ulpbench::tools
