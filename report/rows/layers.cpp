#include "report/rows/layers.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "report/rows/frontier.hpp"
#include "report/rows/text.hpp"

namespace ulpbench::report {
namespace {

std::string product_name(const Row& row) { return fmt::format("{} of {}", row.pass, row.layer); }

std::vector<std::string> distinct(const RowGroup& rows, std::string Row::* field) {
  std::vector<std::string> values;
  for (const RowGroup& alike : group_rows(rows, [&](const Row& row) { return row.*field; })) {
    values.push_back(alike.front()->*field);
  }
  return values;
}

/// Empty unless every row has the figure.
Figure sum_of(const RowGroup& rows, Figure Row::* field) {
  double sum = 0;
  for (const Row* row : rows) {
    if (!(row->*field)) return std::nullopt;
    sum += *(row->*field);
  }
  return rows.empty() ? std::nullopt : Figure(sum);
}

/// A total without figures: the fields that name the variant and its setting, and none that belongs to one product.
Row blank_total(const Row& first, const RowGroup& all) {
  return {.op = first.op,
          .dtype = first.dtype,
          .result_dtype = first.result_dtype,
          .dist = first.dist,
          .seed = first.seed,
          .backend = first.backend,
          .arch = first.arch,
          .timing = first.timing,
          .layer = fmt::to_string(fmt::join(distinct(all, &Row::layer), ",")),
          .tokens = first.tokens,
          .variant = first.variant,
          .path = first.path,
          .split_k = first.split_k,
          .origin = first.origin,
          .deterministic = first.deterministic,
          .batch_invariant = first.batch_invariant,
          .cublas_mode = first.cublas_mode,
          .message = is_emulated(first) ? first.message : "",
          .timer = first.timer,
          .peer = first.peer};
}

/// The products of a run err together, so the total's interval is the mean of theirs by time, and no narrower.
void add_ratio(const RowGroup& products, Row& total) {
  double peer_us = 0;
  double factor = 0;
  for (const Row* row : products) {
    if (!row->speed_vs_peer) return;
    peer_us += *row->time_us * *row->speed_vs_peer;
    factor += interval_factor_of(*row) * *row->time_us / *total.time_us;
  }
  total.speed_vs_peer = peer_us / *total.time_us;
  if (!std::ranges::all_of(products, [](const Row* row) { return interval_factor_of(*row) > 1; })) return;
  total.speed_vs_peer_low = *total.speed_vs_peer / factor;
  total.speed_vs_peer_high = *total.speed_vs_peer * factor;
}

void add_up(const RowGroup& products, Row& total) {
  double flops = 0;
  for (const Row* row : products) {
    keep_worst_errors(total, *row);
    total.contended = std::max(total.contended, row->contended);
    flops += 1e6 * row->tflops.value_or(0) * row->time_us.value_or(0);
  }
  if (!std::ranges::all_of(products, [](const Row* row) { return is_timed(*row); })) return;
  total.time_us = sum_of(products, &Row::time_us);
  total.joules = sum_of(products, &Row::joules);
  if (flops > 0) total.tflops = 1e-6 * flops / *total.time_us;
  add_ratio(products, total);
}

/// Says which of the `expected` products the variant has no good row for.
void note_what_lacks(const RowGroup& own, const std::vector<RowGroup>& expected, Row& total) {
  std::vector<std::string> lacking;
  for (const RowGroup& product : expected) {
    const std::string name = product_name(*product.front());
    const auto found = std::ranges::find(own, name, [](const Row* row) { return product_name(*row); });
    if (found != own.end() && (*found)->status == Status::ok) continue;
    lacking.push_back(fmt::format("{} ({})", name, found == own.end() ? "not measured" : name_of((*found)->status)));
    if (total.status == Status::ok) total.status = Status::unsupported;
    if (found != own.end() && (*found)->status == Status::failed) total.status = Status::failed;
  }
  if (!lacking.empty()) total.message = fmt::format("it lacks the {}", fmt::join(lacking, ", the "));
}

RowGroup of_pass(RowGroup rows, std::string_view pass) {
  std::erase_if(rows, [&](const Row* row) { return row->pass != pass; });
  return rows;
}

/// Says which passes the rows hold, unless each layer has all. `run --pass` may have given each layer others.
std::string describe_passes(const RowGroup& rows) {
  const bool are_alike = have_same_passes(rows);
  std::string text;
  for (const RowGroup& layer : are_alike ? std::vector<RowGroup>{rows} : group_rows(rows, &Row::layer)) {
    const auto passes = distinct(layer, &Row::pass);
    if (passes.size() == io::kPasses.size()) continue;
    text += fmt::format(", only {}{}", fmt::join(passes, " and "), are_alike ? "" : " of " + layer.front()->layer);
  }
  return text;
}

}  // namespace

bool have_same_passes(const RowGroup& rows) {
  return group_rows(rows, product_name).size() ==
         distinct(rows, &Row::layer).size() * distinct(rows, &Row::pass).size();
}

std::string layer_setting_key(const Row& row) {
  Row any_product = row;
  any_product.shape = any_product.layout = any_product.pass = "";
  return fmt::format("{}|{}", problem_key(any_product), row.tokens.value_or(0));
}

std::string describe_layers(const RowGroup& rows) {
  const Row& first = *rows.front();
  const auto layers = distinct(rows, &Row::layer);
  const std::int64_t tokens = first.tokens.value_or(0);
  return fmt::format("layer{} {} at {} token{}, {} to {}, {}, {}{}", layers.size() > 1 ? "s" : "",
                     fmt::join(layers, " and "), tokens, tokens == 1 ? "" : "s",
                     distinct(rows, &Row::dtype).size() > 1 ? "any stored type" : first.dtype, first.result_dtype,
                     first.dist, io::timing_of(first), describe_passes(rows));
}

std::vector<LayerTotal> layer_totals(const RowGroup& rows, const std::function<std::string(const Row&)>& name_of) {
  const std::vector<RowGroup> expected = group_rows(rows, product_name);
  std::vector<LayerTotal> totals;
  for (const RowGroup& own : group_rows(rows, name_of)) {
    LayerTotal& total = totals.emplace_back(LayerTotal{blank_total(*own.front(), rows)});
    note_what_lacks(own, expected, total.row);
    if (total.row.status == Status::ok) add_up(own, total.row);
    for (const std::string_view pass : io::kPasses) {
      RowGroup timed = of_pass(own, pass);
      std::erase_if(timed, [](const Row* row) { return !is_timed(*row); });
      const bool is_whole = timed.size() == distinct(of_pass(rows, pass), &Row::layer).size();
      total.pass_times_us.push_back(is_whole ? sum_of(timed, &Row::time_us) : std::nullopt);
    }
  }
  return totals;
}

std::string format_layer_totals(const std::vector<LayerTotal>& totals,
                                const std::function<std::string(const Row&)>& name_of) {
  std::vector<TextColumn> columns;
  const auto add = [&](std::string_view title, const auto& cell_of) {
    TextColumn& column = columns.emplace_back(TextColumn{std::string(title), columns.empty(), {}});
    for (const LayerTotal& total : totals) column.cells.push_back(cell_of(total));
  };
  add("variant", [&](const LayerTotal& total) { return name_of(total.row); });
  for (std::size_t pass = 0; pass < io::kPasses.size(); ++pass) {
    add(io::kPasses[pass], [&](const LayerTotal& total) { return format_time(total.pass_times_us[pass]); });
  }
  add("total", [](const LayerTotal& total) { return format_time(total.row.time_us); });
  add("joules", [](const LayerTotal& total) { return format_amount(total.row.joules); });
  add("worst error", [](const LayerTotal& total) {
    return total.row.status == Status::ok ? format_error(ranking_error(total.row)) : "incomplete";
  });
  add("worst row", [](const LayerTotal& total) { return format_error(total.row.worst_row_error); });
  std::string text = format_columns(columns);
  for (const LayerTotal& total : totals) {
    if (!total.row.message.empty()) text += wrapped(name_of(total.row) + ": " + total.row.message, 2, 4);
  }
  return text;
}

}  // namespace ulpbench::report
