// The points of the README's pictures.
#include <fmt/format.h>

#include "io/results/csv_cells.hpp"
#include "report/rows/frontier.hpp"
#include "tools/tables/figures.hpp"
#include "tools/tables/markdown.hpp"

namespace ulpbench::tools {
namespace {

using io::Row;

/// One frontier.
struct Panel {
  std::string_view file;
  std::string_view title;
  std::string_view shape;
  std::string_view timing;
  std::string_view note;
  bool (*admits)(const Row&);
};

bool has_types(const Row& row, std::string_view type) { return row.dtype == type && row.result_dtype == type; }

/// fp64 has a panel of its own, since one axis for both types would crowd the marks of fp32.
constexpr Panel kPanels[] = {
    {"frontier.csv", "The product of two fp32 matrices", "4096x4096x4096", io::kColdTiming,
     "Times include every cast and split.",
     [](const Row& row) { return has_types(row, "fp32") && !report::has_packed_weight(row); }},
    {"frontier.csv", "The product of two fp64 matrices", "4096x4096x4096", io::kColdTiming,
     "Times include every cast and split.", [](const Row& row) { return has_types(row, "fp64"); }},
    {"frontier-16-tokens.csv", "Llama 3 8B's widest layer at 16 tokens", "16x28672x4096", "sustained",
     "Back to back, and any quantising is done beforehand.", [](const Row& row) { return row.result_dtype == "bf16"; }},
};

std::string points_of(const Panel& panel, std::span<const io::Run> runs) {
  const std::vector<Row> measured = usual_products(runs, panel.shape, panel.timing);
  report::RowGroup rows = report::pointers_to(measured);
  std::erase_if(rows, [&](const Row* row) { return !panel.admits(*row) || !report::can_compete(*row); });
  const std::string setting = fmt::format("{}, normal inputs, {}. {}", pretty_shape(std::string(panel.shape)),
                                          runs.front().context.device, panel.note);
  const std::vector<bool> on_frontier = report::on_frontier(rows);
  std::string csv;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const Row& row = *rows[index];
    csv += fmt::format("{},{},{},{:d},{:.4g},{:.4g},{:d},{},{:.4g}\n", panel.title, io::quoted_cell(setting),
                       row.variant, row.origin == io::Origin::vendor, *report::ranking_error(row), *row.tflops,
                       on_frontier[index], row.peer, row.speed_vs_peer.value_or(0));
  }
  return csv;
}

}  // namespace

std::map<std::string_view, std::string> picture_points(std::span<const io::Run> runs) {
  constexpr const char* kHeader = "panel,setting,variant,vendor,error,tflops,on_frontier,peer,speed_vs_peer\n";
  std::map<std::string_view, std::string> files;
  for (const Panel& panel : kPanels) files.try_emplace(panel.file, kHeader).first->second += points_of(panel, runs);
  return files;
}

}  // namespace ulpbench::tools
