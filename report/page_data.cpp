// What the report's scripts are given. Every judgement of a row is made here, so that the page agrees with `pick`.
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "bench/ops/list.hpp"
#include "report/report.hpp"
#include "report/row_json.hpp"
#include "report/rows/frontier.hpp"
#include "report/rows/layers.hpp"
#include "report/rows/text.hpp"

namespace ulpbench::report {
namespace {

/// The measurements of one variant on one problem and machine, with any seed.
struct Repeats {
  std::string machine;
  RowGroup rows;
  std::set<std::size_t> runs;  ///< the indices of the runs that hold them
};

std::vector<Repeats> repeats_in(std::span<const io::Run> runs) {
  std::vector<Repeats> all;
  std::unordered_map<std::string, std::size_t> index_of;
  std::size_t run = 0;
  for (const Measurement& measurement : measurements_of(runs)) {
    while (&runs[run].context != measurement.context) ++run;
    Row any_seed = *measurement.row;
    any_seed.seed.reset();
    if (any_seed.dist != "inputs") any_seed.input_hash.reset();
    const std::string machine = machine_of(measurement);
    const auto [entry, is_new] = index_of.try_emplace(
        fmt::format("{}|{}|{}", machine, io::row_key(any_seed), full_label_of(any_seed)), all.size());
    if (is_new) all.push_back({machine, {}});
    all[entry->second].rows.push_back(measurement.row);
    all[entry->second].runs.insert(run);
  }
  return all;
}

/// How the page shows the rows of an operation. Only an operation of `run` has a known amount of work, so the speed
/// of any other is in calls.
Json display_of(const Row& row) {
  const bench::OperationModule* module = bench::find_module(row.op);
  const auto modules = bench::operation_modules();
  const auto position = std::ranges::find(modules, module) - modules.begin();
  if (module == nullptr)
    return {{"position", position}, {"speedUnit", "calls/s"}, {"lastExtent", "n"}, {"length", "size"}};
  const Presentation shown = presentation_of(row.op);
  const std::string last_extent(1, shown.last_extent_name);
  const bool sums_last_extent = last_extent != "n";
  std::string sweep = "16..65536";
  for (std::size_t rank = 1; rank < module->traits.min_rank; ++rank) sweep.insert(0, "256x");
  return {{"position", position},
          {"speedUnit", throughput_unit(row)},
          {"lastExtent", last_extent},
          {"sumsLastExtent", sums_last_extent},
          {"length", sums_last_extent ? last_extent : "length"},
          {"hasAxis", module->takes(bench::Flag::axis)},
          {"countsFlops", shown.counts_flops},
          {"showsDistinct", shown.order_may_vary},
          {"usualShape", shown.headline_shape},
          {"sweepCommand", fmt::format("ulpbench run {} --shape {}", row.op, sweep)}};
}

io::Figure speed_of(const Row& row) {
  if (!io::is_timed(row)) return std::nullopt;
  return bench::find_module(row.op) != nullptr ? throughput_of(row) : 1e6 / *row.time_us;
}

Json page_row(const Repeats& repeats) {
  const Row row = without_unreliable_figures(merge_repeats(repeats.rows));
  Row any_split = row;
  any_split.split_k.clear();
  Json json = json_of(row);
  const std::string mark = is_emulated(row) ? " (emulated)" : "";
  json.update({{"label", full_label_of(row) + mark},
               {"labelWithoutSplit", full_label_of(any_split) + mark},
               {"timing", io::timing_of(row)},
               {"timedBy", io::timer_of(row)},
               {"split", fixed_split_of(row)},
               {"machine", repeats.machine},
               {"repeats", repeats.rows.size()},
               {"runs", repeats.runs},
               {"speed", or_null(speed_of(row))},
               {"intervalFactor", interval_factor_of(row)},
               {"emulated", is_emulated(row)},
               {"packedWeight", has_packed_weight(row)},
               {"lacksDraws", lacks_draws(row)},
               {"sameBits", is_deterministic(row)},
               {"sharesSource", shares_source_across_types(row)}});
  return json;
}

/// Adds the totals of these layers, at each number of tokens that has all of them in the same passes.
void add_layer_totals(const RowGroup& rows, const std::string& machine, Json& totals) {
  std::set<std::string> layers;
  for (const Row* row : rows) layers.insert(row->layer);
  const Row& first = *rows.front();
  const std::string setting = fmt::format("{}, {} to {}, {}, {}", fmt::join(layers, " + "), first.dtype,
                                          first.result_dtype, first.dist, io::timing_of(first));
  for (const RowGroup& at_tokens : group_rows(rows, layer_setting_key)) {
    const bool has_all_layers = group_rows(at_tokens, &Row::layer).size() == layers.size();
    if (!has_all_layers || !have_same_passes(at_tokens)) continue;
    for (const auto& [row, pass_times_us] : layer_totals(at_tokens, full_label_of)) {
      Json& total = totals.emplace_back(page_row(Repeats{machine, {&row}}));
      total["setting"] = setting;
      for (const io::Figure time_us : pass_times_us) total["passTimes"].push_back(or_null(time_us));
    }
  }
}

/// The totals of all layers that were measured with the same settings, and then those of each layer alone.
Json layer_totals_of(const std::vector<Repeats>& all) {
  std::map<std::string, std::vector<Row>> products_on;
  for (const auto& [machine, rows, runs] : all) {
    if (rows.front()->pass.empty()) continue;
    products_on[machine].emplace_back(without_unreliable_figures(merge_repeats(rows))).seed.reset();
  }
  const auto key_at_any_tokens = [](Row row) {
    row.tokens.reset();
    return layer_setting_key(row);
  };
  Json totals = Json::array();
  for (const auto& [machine, products] : products_on) {
    for (const RowGroup& alike : group_rows(pointers_to(products), key_at_any_tokens)) {
      const std::vector<RowGroup> layers = group_rows(alike, &Row::layer);
      if (layers.size() > 1) add_layer_totals(alike, machine, totals);
      for (const RowGroup& layer : layers) add_layer_totals(layer, machine, totals);
    }
  }
  return totals;
}

}  // namespace

std::string page_data(const Results& results) {
  std::vector<io::Run> runs = without_unreliable_figures(results.runs);
  std::erase_if(runs, [](const io::Run& run) { return run.rows.empty(); });
  Json data{{"shipped", results.shipped}, {"warning", contention_warning(measurements_of(runs))}};
  for (const io::Run& run : runs) {
    data["runs"].push_back({{"context", json_of(run.context)},
                            {"machine", machine_of({run.rows.data(), &run.context})},
                            {"rowCount", run.rows.size()}});
  }
  // The field names are written once and each row as an array, which takes a third of the size of a result file.
  Json names = Json::array();
  Json rows = Json::array();
  Json operations = Json::object();
  const std::vector<Repeats> all = repeats_in(runs);
  for (const Repeats& repeats : all) {
    const Row& first = *repeats.rows.front();
    if (!operations.contains(first.op)) operations[first.op] = display_of(first);
    const Json row = page_row(repeats);
    Json values = Json::array();
    for (const auto& [name, value] : row.items()) {
      if (rows.empty()) names.push_back(name);
      values.push_back(value);
    }
    rows.push_back(std::move(values));
  }
  data.update({{"operations", operations},
               {"rowFields", names},
               {"rows", rows},
               {"passes", io::kPasses},
               {"layerTotals", layer_totals_of(all)}});
  return data.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace ulpbench::report
