#include "report/rows/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "report/rows/frontier.hpp"
#include "report/rows/layers.hpp"
#include "report/rows/sweep.hpp"
#include "report/rows/text.hpp"

namespace ulpbench::report {
namespace {

using CellOf = std::function<std::string(const Row&)>;

bool storing_was_inexact(const Row& row) {
  return row.source_rel_error && format_error(row.source_rel_error) != format_error(row.rel_error);
}

std::string error_cell(const Row& row) {
  if (row.status != Status::ok) return row.status == Status::failed ? "FAILED" : "unsupported";
  return row.nonfinite > 0 ? "not finite" : format_error(row.rel_error);
}

std::string ratio_title(const Row& row) {
  if (row.op == io::kFunctionOp) return "vs first";
  return row.peer == io::kCopyPeer ? "vs copy" : "vs vendor";
}

/// Adds a question mark to a figure that another process may have disturbed.
std::string doubted(const Row& row, const std::string& cell) { return row.contended == true ? cell + "?" : cell; }

std::string throughput_cell(const Row& row) { return doubted(row, format_amount(throughput_of(row))); }

/// Nothing for a result that is not finite, since its other elements would make it look too good. Older files still
/// hold such figures.
Figure if_finite(const Row& row, Figure figure) { return row.nonfinite > 0 ? std::nullopt : figure; }

std::string interval_cell(const Row& row) {
  const double percent = 100 * (interval_factor_of(row) - 1);
  return percent > 0 ? fmt::format("±{:.{}f}%", percent, percent < 9.95 ? 1 : 0) : "";
}

std::string peer_cell(const Row& row) {
  if (!row.speed_vs_peer || row.peer == row.variant) return {};
  std::string cell = fmt::format("{:>5}", format_ratio(row.speed_vs_peer));
  if (const std::string interval = interval_cell(row); !interval.empty()) cell += " " + interval;
  return row.peer == io::kCopyPeer ? cell : cell + " " + row.peer;
}

std::string distinct_cell(const Row& row) {
  if (!row.distinct_results || row.repeated_runs == 1 ||
      (!presentation_of(row.op).order_may_vary && *row.distinct_results == 1))
    return {};
  return std::to_string(*row.distinct_results) + (row.repeated_runs ? fmt::format("/{}", *row.repeated_runs) : "");
}

std::string replay_cell(const Row& row) {
  if (!row.matches_replay || row.backend == "model") return {};
  return *row.matches_replay ? "equal" : "DIFFERS";
}

std::string title_of(const Row& row) {
  return describe_problem(row) + (row.backend == "model" ? fmt::format(" (CPU replay of {})", row.arch) : "");
}

/// The rows' messages. Rows with the same message share a line.
std::string format_notes(const RowGroup& rows, bool name_shapes) {
  const auto note_of = [](const Row& row) {
    if (!row.message.empty() || row.nonfinite.value_or(0) == 0) return row.message;
    return fmt::format("{} of the measured elements are infinite or NaN", *row.nonfinite);
  };
  std::string text;
  for (const RowGroup& alike : group_rows(rows, note_of)) {
    if (note_of(*alike.front()).empty()) continue;
    std::string names;
    for (const RowGroup& variant : group_rows(alike, io::label_of)) {
      names += (names.empty() ? "" : ", ") + label_of(*variant.front());
      if (name_shapes && variant.size() == 1) names += " at " + variant.front()->shape;
    }
    text += wrapped(fmt::format("{}: {}", names, note_of(*alike.front())), 2, 4);
  }
  return text;
}

std::string format_problem(const RowGroup& rows) {
  const Row& first = *rows.front();
  std::vector<TextColumn> columns{{"", true, {}}};
  for (const bool marked : on_frontier(rows)) columns.front().cells.emplace_back(marked ? "*" : "");
  const auto add = [&](std::string_view title, const CellOf& cell_of, bool align_left = false) {
    TextColumn& column = columns.emplace_back(TextColumn{std::string(title), align_left, {}});
    for (const Row* row : rows) column.cells.push_back(cell_of(*row));
  };
  add("variant", io::label_of, true);
  add("time", [](const Row& row) { return doubted(row, format_time(row.time_us)); });
  add(throughput_unit(first), throughput_cell);
  add(ratio_title(first), peer_cell, true);
  add("joules", [](const Row& row) { return doubted(row, format_amount(row.joules)); });
  add("error", error_cell);
  if (std::ranges::any_of(rows, [](const Row* row) { return storing_was_inexact(*row); })) {
    add("source error", [](const Row& row) { return format_error(row.source_rel_error); });
  }
  if (!presentation_of(first.op).counts_flops)
    add("max ulp", [](const Row& row) { return format_amount(if_finite(row, row.max_ulp_error)); });
  add("bias", [](const Row& row) { return format_bias(if_finite(row, row.bias)); });
  add("distinct", distinct_cell);
  add("spread", [](const Row& row) { return row.distinct_results > 1 ? format_error(row.result_spread) : ""; });
  const auto compared = std::ranges::find_if(rows, [](const Row* row) { return !row->differs_from.empty(); });
  if (compared != rows.end()) {
    add("bits unlike " + (*compared)->differs_from,
        [](const Row& row) { return row.differing_share ? fmt::format("{:.1f}%", 100 * *row.differing_share) : ""; });
  }
  add("replay", replay_cell, true);

  std::string title = title_of(first);
  const auto conditioned = std::ranges::find_if(rows, [](const Row* row) { return row->condition_number.has_value(); });
  if (conditioned != rows.end()) title += "; condition number " + format_amount((*conditioned)->condition_number);
  const auto pooled = std::ranges::max_element(rows, {}, &Row::draws);
  if (draws_of(**pooled) > 1) title += fmt::format("; errors of {} draws", draws_of(**pooled));
  return wrapped(title) + format_columns(columns) + format_notes(rows, false);
}

/// Variants down and extents across, in as many blocks as the width needs.
std::string format_grid(const Sweep& sweep, const std::vector<std::string>& labels, const std::string& title,
                        const CellOf& cell_of, bool mark_frontier = false) {
  constexpr std::size_t kColumnsInBlock = 8;
  const std::size_t blocks = (sweep.problems.size() + kColumnsInBlock - 1) / kColumnsInBlock;
  const std::size_t per_block = (sweep.problems.size() + blocks - 1) / blocks;
  std::string text;
  for (std::size_t start = 0; start < sweep.problems.size(); start += per_block) {
    std::vector<TextColumn> columns{{fmt::format("{} at {} =", title, sweep.letter), true, labels}};
    bool filled = false;
    for (std::size_t index = start; index < std::min(start + per_block, sweep.problems.size()); ++index) {
      const RowGroup& rows = sweep.problems[index];
      const std::vector<bool> marked = on_frontier(rows);
      TextColumn column{std::to_string(sweep.extents[index]), false, std::vector<std::string>(labels.size())};
      for (std::size_t row = 0; row < rows.size(); ++row) {
        std::string& cell = column.cells[std::ranges::find(labels, label_of(*rows[row])) - labels.begin()];
        cell = (mark_frontier && marked[row] ? "*" : "") + cell_of(*rows[row]);
        filled |= !cell.empty();
      }
      columns.push_back(std::move(column));
    }
    if (filled) text += (text.empty() ? "" : "\n") + format_columns(columns);
  }
  return text;
}

std::string format_sweep(const Sweep& sweep) {
  RowGroup rows;
  for (const RowGroup& problem : sweep.problems) rows.insert(rows.end(), problem.begin(), problem.end());
  std::vector<std::string> labels;
  for (const RowGroup& variant : group_rows(rows, io::label_of)) labels.push_back(label_of(*variant.front()));

  Row heading = *rows.front();
  heading.shape = sweep.pattern;
  const auto ratio = [](const Row& row) { return row.peer == row.variant ? "" : format_ratio(row.speed_vs_peer); };
  std::string text = wrapped(title_of(heading)) + format_grid(sweep, labels, "error", error_cell);
  for (const std::string& grid :
       {format_grid(sweep, labels, std::string(throughput_unit(heading)), throughput_cell, true),
        format_grid(sweep, labels, ratio_title(heading), ratio),
        format_grid(sweep, labels, "its interval", interval_cell)}) {
    if (!grid.empty()) text += "\n" + grid;
  }
  return text + format_notes(rows, true);
}

std::string format_setting(const io::Run& run) {
  const io::Context& context = run.context;
  const Row& first = run.rows.front();
  if (first.backend == "model") {
    return fmt::format("No GPU is used: these are true errors from the CPU replay of {}, with no times.\n", first.arch);
  }
  if (context.device.empty()) return "Timed on the host.\n";
  std::string text = fmt::format("{}, CUDA {}", context.device, context.cuda_version);
  if (!context.cublas_version.empty()) text += ", cuBLAS " + context.cublas_version;
  if (context.copy_gbytes_per_s)
    return fmt::format("{}; a device copy moves {:.0f} GB/s.\n", text, *context.copy_gbytes_per_s);
  return text + (first.op == io::kFunctionOp ? ".\n" : "; the GPU is too full or too busy to time a copy.\n");
}

}  // namespace

std::string format_tables(std::span<const Row> rows) {
  std::string text;
  for (const Sweep& sweep : find_sweeps(pointers_to(rows))) {
    if (!text.empty()) text += '\n';
    text += sweep.pattern.empty() ? format_problem(sweep.problems.front()) : format_sweep(sweep);
  }
  RowGroup products = pointers_to(rows);
  std::erase_if(products, [](const Row* row) { return row->pass.empty(); });
  for (const RowGroup& layers : group_rows(products, layer_setting_key)) {
    text += "\n" + wrapped("Total of " + describe_layers(layers)) +
            format_layer_totals(layer_totals(layers, io::label_of), io::label_of);
  }
  return text;
}

std::string format_legend(std::span<const Row> rows) {
  std::string text;
  const auto explain = [&](const auto& applies, std::string_view term, std::string_view meaning) {
    if (std::ranges::any_of(rows, applies)) text += fmt::format("{:<14}{}\n", term, meaning);
  };
  const auto has_error = [](const Row& row) { return row.rel_error.has_value(); };
  explain(io::is_timed, "*",
          "no other row is better in both time and error; of rows that tie in speed, the most accurate");
  explain([](const Row& row) { return row.timer == io::kEventTimer && io::timing_of(row) == io::kColdTiming; }, "time",
          "between two CUDA events, which add about 2 us: CUPTI is missing, or a profiler has it");
  explain([](const Row& row) { return row.contended == true; }, "?",
          "another process was using the GPU, so this speed means nothing; measure it again when the GPU is idle");
  const auto explain_ratio = [&](std::string_view title, std::string_view meaning) {
    explain([&](const Row& row) { return !peer_cell(row).empty() && ratio_title(row) == title; }, title, meaning);
  };
  explain_ratio("vs vendor", "speed over that of the vendor's library; above 1 is faster");
  explain_ratio("vs copy", "bytes a second over those of a large device copy");
  explain_ratio("vs first", "speed over that of the first implementation; above 1 is faster");
  explain([](const Row& row) { return !interval_cell(row).empty(); }, "±", "the 95% interval of that ratio");
  explain([](const Row& row) { return row.joules.has_value(); }, "joules", "energy of the whole card for each call");
  explain(has_error, "error", "2-norm of the error over that of the true result of the stored operands");
  explain([](const Row& row) { return draws_of(row) > 1; }, "draws",
          "a result with few elements has its errors pooled over several draws of the operands");
  explain(storing_was_inexact, "source error", "the same, against the fp32 values before they were stored");
  const auto is_of_layer = [](const Row& row) { return !row.pass.empty(); };
  explain(is_of_layer, "worst error", "the largest error of any product, against the values before they were stored");
  explain(is_of_layer, "worst row", "the same, for the worst measured row of any product's result");
  explain(has_error, "bias", "slope of the error on the true result; negative means results shrink toward zero");
  explain([](const Row& row) { return !distinct_cell(row).empty(); }, "distinct",
          "different results / repeated runs; spread is their relative range");
  explain([](const Row& row) { return !replay_cell(row).empty(); }, "replay",
          "whether every element has the bits that the declared arithmetic predicts");
  return text;
}

std::string format_run(const io::Run& run) {
  if (run.rows.empty()) return {};
  return format_setting(run) + "\n" + format_tables(run.rows) + "\n" + format_legend(run.rows);
}

}  // namespace ulpbench::report
