#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <set>
#include <sstream>
#include <stdexcept>

#include "bench/ops/list.hpp"
#include "io/results/fields.hpp"
#include "reference/gemm/decomposition.hpp"
#include "report/results.hpp"
#include "report/rows/frontier.hpp"
#include "report/rows/text.hpp"
#include "tools/tables/figures.hpp"
#include "tools/tables/layer_tables.hpp"
#include "tools/tables/markdown.hpp"
#include "tools/tables/ratio_table.hpp"
#include "ulpbench/tensor.hpp"
#include "ulpbench/variants.hpp"

namespace ulpbench::tools {
namespace {

using io::Row;
using report::RowGroup;
using report::TextColumn;

std::string bias_cell(const Row& row) { return report::format_bias(row.bias); }

/// The other rows have the tables of layer_tables.hpp.
bool is_cold_and_alone(const Row& row) { return io::timing_of(row) == io::kColdTiming && row.pass.empty(); }

const GemmArithmetic& arithmetic_of(const Row& row) { return find_variant(Operation::gemm, row.variant).gemm(); }

/// Hopper's dense rate for one SM. Split operands need three products for each useful one.
double peak_flop_per_clock(const GemmArithmetic& arithmetic) {
  if (arithmetic.moduli > 0) return 8192.0 / arithmetic.moduli;
  if (arithmetic.multiplier == Multiplier::integer) return 8192;
  if (arithmetic.multiplier != Multiplier::tensor_core) return 256;  // Also the rate of fp64 on the tensor cores.
  const Format format = arithmetic.a.multiplied();
  const double rate = format == Format::tf32 ? 2048 : format == Format::fp16 || format == Format::bf16 ? 4096 : 8192;
  return rate / pass_count(arithmetic.decomposition);
}

std::string peak_cell(const Row& row, io::Count sm_count) {
  if (row.arch != "hopper" || !row.tflops || !row.sm_clock_mhz || !sm_count) return {};
  // `exact` and cuBLAS's emulation decide on the GPU how many int8 products to make, and ours runs on other units.
  if (row.variant == "exact" || find_variant(Operation::gemm, row.variant).emulated) return {};
  const double peak_tflops = peak_flop_per_clock(arithmetic_of(row)) * *sm_count * *row.sm_clock_mhz / 1e6;
  return fmt::format("{:.0f}% at {:.0f} MHz", 100 * *row.tflops / peak_tflops, *row.sm_clock_mhz);
}

/// Whether the stored operands go into the tensor cores as they are.
bool is_native(const Row& row) {
  const GemmArithmetic& arithmetic = arithmetic_of(row);
  const Format format = arithmetic.a.format;
  return arithmetic.only_converts() && arithmetic.accumulator == Format::fp32 &&
         ((row.dtype == "fp16" && format == Format::fp16) || (row.dtype == "bf16" && format == Format::bf16) ||
          (row.dtype == "e4m3" && format == Format::e4m3));
}

/// Our kernels from the most accurate down, each beside the peer that it is held against.
std::string headline_table(const std::vector<Row>& headline) {
  RowGroup rows;
  for (const Row& row : headline) {
    if (row.origin == io::Origin::ours && (row.dtype == "fp32" || row.dtype == "fp64" || is_native(row)))
      rows.push_back(&row);
  }
  std::ranges::stable_sort(rows, {}, [](const Row* row) {
    return std::tuple(row->dtype != "fp64", row->dtype != "fp32", std::stod(error_cell(*row)),
                      -row->tflops.value_or(0));
  });
  const auto peer_error = [&](const Row& row) {
    const auto is_peer = [&](const Row& other) { return other.variant == row.peer && other.dtype == row.dtype; };
    const auto peer = std::ranges::find_if(headline, is_peer);
    return peer == headline.end() ? "" : error_cell(*peer);
  };
  return markdown_table({column_of("Variant", rows, name_cell, true), column_of("Stored as", rows, &Row::dtype, true),
                         column_of("TFLOP/s", rows, speed_cell), column_of("Against cuBLAS", rows, ratio_cell, true),
                         column_of("Error", rows, error_cell), column_of("cuBLAS's error", rows, peer_error),
                         column_of("Bias", rows, bias_cell)});
}

std::string heading_of(const Row& row, std::string shape, bool with_type, const std::string& split = "") {
  shape = pretty_shape(shape);
  if (row.axis) shape += fmt::format(" over axis {}", *row.axis);
  if (with_type) shape += ", stored as " + row.dtype;
  if (!row.layout.empty()) shape += fmt::format(", layout `{}`", row.layout);
  if (row.result_dtype != "fp32" && row.result_dtype != "int64") shape += ", result in " + row.result_dtype;
  const std::string flag = split.empty() ? "" : fmt::format(", our kernels with `--split-k {}`", split);
  return fmt::format("**{}, `{}` inputs{}**\n\n", shape, row.dist, flag);
}

std::string problem_table(const RowGroup& rows, io::Count sm_count) {
  const report::Presentation traits = report::presentation_of(rows.front()->op);
  const auto distinct = [&](const Row& row) {
    return traits.order_may_vary && row.distinct_results ? std::to_string(*row.distinct_results) : "";
  };
  const auto differing = [](const Row& row) {
    return row.differing_share ? fmt::format("{:.1f}% from `{}`", 100 * *row.differing_share, row.differs_from) : "";
  };
  const auto ulp = [&](const Row& row) { return traits.counts_flops ? "" : report::format_amount(row.max_ulp_error); };
  const auto bias = [&](const Row& row) { return traits.counts_flops ? bias_cell(row) : ""; };
  const auto condition = [](const Row& row) { return report::format_amount(row.condition_number); };
  return heading_of(*rows.front(), rows.front()->shape, false) +
         markdown_table({column_of("Variant", rows, name_cell, true), column_of("Stored as", rows, &Row::dtype, true),
                         column_of("Time", rows, [](const Row& row) { return report::format_time(row.time_us); }),
                         column_of(report::throughput_unit(*rows.front()), rows, speed_cell),
                         column_of("Against its peer", rows, ratio_cell, true),
                         column_of("Of peak", rows, [&](const Row& row) { return peak_cell(row, sm_count); }),
                         column_of("Error", rows, error_cell), column_of("Max ulp", rows, ulp),
                         column_of("Bias", rows, bias), column_of("Distinct results", rows, distinct),
                         column_of("Condition number", rows, condition),
                         column_of("Bits differ", rows, differing, true)});
}

RowGroup rows_of(const report::Sweep& sweep) {
  RowGroup rows;
  for (const RowGroup& problem : sweep.problems) rows.insert(rows.end(), problem.begin(), problem.end());
  return rows;
}

/// The fixed split of K that all of our rows have, if they have one.
std::string common_split(const RowGroup& rows) {
  std::set<std::string> splits;
  for (const Row* row : rows) {
    if (row->origin == io::Origin::ours) splits.insert(report::fixed_split_of(*row));
  }
  return splits.size() == 1 ? *splits.begin() : "";
}

/// Variants down and sizes across. A long sweep shows evenly spaced sizes, which end with its last.
std::string sweep_table(const report::Sweep& sweep, std::string_view title, const CellOf& cell_of) {
  constexpr std::size_t kMostColumns = 8;
  const RowGroup rows = rows_of(sweep);
  const auto name_of = [split = common_split(rows)](Row row) {
    if (row.split_k == split) row.split_k.clear();  // The heading says it once.
    return name_cell(row);
  };
  RowGroup variants;
  for (const RowGroup& variant : report::group_rows(rows, name_of)) variants.push_back(variant.front());

  std::vector<TextColumn> columns{column_of(fmt::format("{} at {} =", title, sweep.letter), variants, name_of, true)};
  const std::size_t step = (sweep.problems.size() + kMostColumns - 1) / kMostColumns;
  for (std::size_t index = (sweep.problems.size() - 1) % step; index < sweep.problems.size(); index += step) {
    const RowGroup& problem = sweep.problems[index];
    columns.push_back(column_of(std::to_string(sweep.extents[index]), variants, [&](const Row& variant) {
      const auto found = std::ranges::find(problem, name_cell(variant), [](const Row* row) { return name_cell(*row); });
      return found == problem.end() ? "" : cell_of(**found);
    }));
  }
  return markdown_table(columns);
}

/// Sweeps are found file by file, since each was recorded by one command.
std::vector<report::Sweep> sweeps_in(std::span<const io::Run> runs, const std::function<bool(const Row&)>& wanted) {
  std::vector<report::Sweep> sweeps;
  for (const io::Run& run : runs) {
    RowGroup rows = report::pointers_to(run.rows);
    std::erase_if(rows, [&](const Row* row) { return row->status == io::Status::unsupported || !wanted(*row); });
    std::ranges::move(report::find_sweeps(rows), std::back_inserter(sweeps));
  }
  return sweeps;
}

std::string problem_tables(const std::vector<report::Sweep>& sweeps, io::Count sm_count) {
  std::vector<io::Run> singles(1);
  for (const report::Sweep& sweep : sweeps) {
    if (!sweep.pattern.empty()) continue;
    for (const Row* row : sweep.problems.front()) singles.front().rows.push_back(*row);
  }
  const std::vector<Row> rows = distinct_rows(singles, [](const Row&) { return true; });
  const auto heading = [](const Row& row) { return heading_of(row, row.shape, false); };
  std::vector<RowGroup> problems = report::group_rows(report::pointers_to(rows), heading);
  // Products are recorded with the most variants where they matter most.
  if (!rows.empty() && report::presentation_of(rows.front().op).counts_flops)
    std::ranges::stable_sort(problems, std::greater(), &RowGroup::size);
  std::vector<std::string> tables;
  for (RowGroup& problem : problems) {
    std::ranges::stable_sort(problem, {}, [](const Row* row) {
      return std::pair(parse_dtype(row->dtype), &find_variant(parse_operation(row->op), row->variant));
    });
    tables.push_back(problem_table(problem, sm_count));
  }
  return fmt::format("{}", fmt::join(tables, "\n"));
}

std::string sweep_tables(const std::vector<report::Sweep>& sweeps, bool of_speed) {
  std::vector<std::string> tables;
  for (const report::Sweep& sweep : sweeps) {
    if (sweep.pattern.empty()) continue;
    const Row& first = *sweep.problems.front().front();
    // A product's K is swept for error, and the rest for speed.
    const report::Presentation traits = report::presentation_of(first.op);
    if (traits.counts_flops && of_speed == (sweep.letter == traits.last_extent_name)) continue;
    tables.push_back(heading_of(first, sweep.pattern, true, common_split(rows_of(sweep))) +
                     (of_speed ? sweep_table(sweep, report::throughput_unit(first), speed_cell)
                               : sweep_table(sweep, "Error", error_cell)));
  }
  return fmt::format("{}", fmt::join(tables, "\n"));
}

std::string context_list(std::span<const io::Run> runs) {
  const io::Context& first = runs.front().context;
  std::set<std::string> days;
  std::set<std::string> commits;
  std::string commands;
  for (const io::Run& run : runs) {
    days.insert(run.context.date.substr(0, 10));
    commits.insert(run.context.commit);
    commands += run.context.command + "\n";
  }
  return fmt::format(
      "Measured on {}, at commit {}.\n{} with {} SMs at up to {} MHz, whose device copy moved {} GB/s.\n"
      "Driver {}, CUDA runtime {}, cuBLAS {}, CUB {}.\n\n"
      "<details><summary>The commands</summary>\n\n```sh\n{}```\n\n</details>\n",
      fmt::join(days, " and "), fmt::join(commits, ", "), first.device, first.sm_count.value_or(0),
      report::format_amount(first.peak_sm_clock_mhz), report::format_amount(first.copy_gbytes_per_s),
      first.driver_version, first.cuda_version, first.cublas_version, first.cub_version, commands);
}

/// For "dist=wide,uniform".
std::function<bool(const Row&)> parse_condition(const std::string& word) {
  const std::size_t equals = word.find('=');
  const auto fields = io::row_fields();
  const auto field = std::ranges::find(fields, word.substr(0, equals), &io::Field<Row>::name);
  if (equals == std::string::npos || field == fields.end()) {
    throw std::invalid_argument(fmt::format("'{}' is not FIELD=VALUE,... with a field of a result row", word));
  }
  return [get = field->get, values = "," + word.substr(equals + 1) + ","](const Row& row) {
    return values.find("," + get(row) + ",") != std::string::npos;
  };
}

}  // namespace

std::string markdown_figures(std::string_view request, std::span<const io::Run> recorded) {
  const std::vector<io::Run> runs = report::without_unreliable_figures(recorded);
  std::istringstream words{std::string(request)};
  std::string name;
  words >> name;
  std::vector<std::function<bool(const Row&)>> conditions;
  for (std::string word; words >> word;) conditions.push_back(parse_condition(word));
  const auto passes = [&](const Row& row) {
    return std::ranges::all_of(conditions, [&](const auto& holds) { return holds(row); });
  };

  if (name == "context") return context_list(runs);
  if (name == "headline") {
    const std::string_view shape = report::presentation_of(name_of(Operation::gemm)).headline_shape;
    std::vector<Row> rows = usual_products(runs, shape, io::kColdTiming);
    std::erase_if(rows, [&](const Row& row) {
      return row.result_dtype != (row.dtype == "fp64" ? "fp64" : "fp32") ||
             (row.origin == io::Origin::ours && !passes(row));
    });
    return headline_table(rows);
  }
  if (name == "layer-totals") return layer_total_tables(runs, passes);
  if (name == "ratios") return ratio_table(runs, passes);
  if (name == "ratios-by-tokens") return ratios_by_tokens_table(runs, passes);
  if (name == "rows") return row_list_table(runs, passes);
  for (const bench::OperationModule* module : bench::operation_modules()) {
    const std::string op(module->name());
    const auto sweeps =
        sweeps_in(runs, [&](const Row& row) { return row.op == op && is_cold_and_alone(row) && passes(row); });
    if (name == op) return problem_tables(sweeps, runs.front().context.sm_count);
    if (name == op + "-error-sweeps") return sweep_tables(sweeps, false);
    if (name == op + "-speed-sweeps") return sweep_tables(sweeps, true);
  }
  throw std::invalid_argument(
      fmt::format("no figures are named '{}'; there are headline, context, layer-totals, ratios, ratios-by-tokens, "
                  "rows, OP, OP-error-sweeps and OP-speed-sweeps",
                  name));
}

}  // namespace ulpbench::tools
