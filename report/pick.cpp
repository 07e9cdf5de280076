#include "report/pick.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <stdexcept>

#include "report/rows/frontier.hpp"
#include "report/rows/text.hpp"
#include "ulpbench/variants.hpp"

namespace ulpbench::report {
namespace {

using Rows = std::vector<Row>;

double error_of(const Row& row) { return ranking_error(row).value_or(INFINITY); }

RowGroup rows_of(const ChosenProblem& problem) {
  RowGroup rows;
  for (const Measurement& measurement : problem.measurements) rows.push_back(measurement.row);
  return rows;
}

/// One row for each way to solve the problem, or each product of its layers, over all seeds and runs.
Rows merged_rows(const ChosenProblem& problem) {
  const auto key_of = [](const Row& row) {
    return fmt::format("{}|{}|{}", name_with_type(row), row.shape, row.layout);
  };
  Rows merged;
  for (const RowGroup& repeats : group_rows(rows_of(problem), key_of)) {
    merged.push_back(without_unreliable_figures(merge_repeats(repeats)));
  }
  return merged;
}

/// Whether the row is deterministic and batch-invariant, where the budget asks for that.
bool keeps_promises(const Row& row, const Budget& budget) {
  return (!budget.deterministic || is_deterministic(row)) && (!budget.invariant || row.batch_invariant == true);
}

[[noreturn]] void refuse_untimed(const Rows& candidates, const Budget& budget, const std::string& problem) {
  std::vector<std::string> accurate;
  for (const Row& row : candidates) {
    if (!budget.max_error || !keeps_promises(row, budget)) continue;
    if (error_of(row) <= *budget.max_error) accurate.push_back(name_with_type(row));
  }
  const Row& first = candidates.front();
  const bool contended = std::ranges::any_of(candidates, is_contended);
  const char* reason = contended                  ? " to rely on, since another process used the GPU meanwhile"
                       : first.backend == "model" ? ", being from the CPU replay"
                                                  : "";
  throw std::invalid_argument(fmt::format(
      "the rows for {} have no times{}\n{}To measure it, run this on {} GPU:\n  {}", printable(problem), reason,
      accurate.empty() ? "" : wrapped(fmt::format("Within the error budget: {}", fmt::join(accurate, ", ")), 0, 2),
      contended ? "an idle" : "a", run_command(first, budget.invariant)));
}

bool within(const Row& row, const Budget& budget) {
  return error_of(row) <= budget.max_error.value_or(INFINITY) &&
         *row.time_us <= budget.max_time_us.value_or(INFINITY) && keeps_promises(row, budget);
}

/// Of rows in the order of their times, gives each place to the most accurate that ties with the fastest one left.
void break_ties_by_error(Rows& rows) {
  for (auto fastest = rows.begin(); fastest != rows.end(); ++fastest) {
    auto best = fastest;
    for (auto rival = fastest + 1; rival != rows.end(); ++rival) {
      if (tie_in_speed(*fastest, *rival) && is_smaller_error(error_of(*rival), error_of(*best))) best = rival;
    }
    std::rotate(fastest, best, best + 1);
  }
}

Rows rank(Rows rows, const Budget& budget) {
  std::erase_if(rows, [&](const Row& row) { return !within(row, budget); });
  const bool by_error = budget.max_time_us && !budget.max_error;
  std::ranges::stable_sort(rows, {}, [&](const Row& row) {
    return by_error ? std::pair(error_of(row), *row.time_us) : std::pair(*row.time_us, error_of(row));
  });
  if (budget.max_error) break_ties_by_error(rows);
  if (budget.has_limit()) return rows;
  const std::vector<bool> marked = on_frontier(pointers_to(rows));
  Rows frontier;
  for (std::size_t index = 0; index < rows.size(); ++index) {
    if (marked[index]) frontier.push_back(rows[index]);
  }
  return frontier;
}

/// The others of a ranking by speed that tie with its fastest row, as its first does.
Rows ties_in(const Rows& ranking) {
  const Row& fastest = *std::ranges::min_element(ranking, {}, &Row::time_us);
  Rows tied;
  std::ranges::copy_if(ranking.begin() + 1, ranking.end(), std::back_inserter(tied),
                       [&](const Row& row) { return tie_in_speed(fastest, row); });
  return tied;
}

/// Orders rows by how far they lie outside the budget.
std::tuple<bool, double, double, double> miss_of(const Row& row, const Budget& budget) {
  const double error_excess = budget.max_error && error_of(row) > 0 ? error_of(row) / *budget.max_error : 0;
  const double time_excess = budget.max_time_us ? *row.time_us / *budget.max_time_us : 0;
  return {!keeps_promises(row, budget), std::max(error_excess, time_excess), error_of(row), *row.time_us};
}

const Row& closest_to(const Rows& rows, const Budget& budget) {
  return *std::ranges::min_element(rows, {}, [&](const Row& row) { return miss_of(row, budget); });
}

/// Why the row cannot compete, or nothing if it can.
std::string_view obstacle_of(const Row& row) {
  if (row.status == io::Status::failed) return "failed";
  if (row.status == io::Status::unsupported) return "lacks a product";
  if (is_contended(row)) return "timed while another process used the GPU";
  if (!io::is_timed(row)) return "no time";
  return std::isfinite(error_of(row)) ? "" : "no finite error";
}

void describe_source(const ChosenProblem& problem, const Rows& candidates, Pick& result) {
  const Measurement& first = problem.measurements.front();
  Row heading = *first.row;
  for (const Row& row : candidates) {
    if (row.dtype != first.row->dtype) heading.dtype = "any stored type";
    if (row.result_dtype != first.row->result_dtype) heading.result_dtype.clear();
    result.measured_variants.insert(row.variant);
  }
  result.problem = problem.is_layers ? describe_layers(rows_of(problem)) : io::describe_problem(heading);
  result.device = machine_of(first);
  result.arch = heading.arch;
  result.date = first.context->date.substr(0, 10);
  result.assumed = problem.assumed;
  const std::string warning = contention_warning(problem.measurements);
  if (!warning.empty()) result.warnings.push_back(warning);
}

/// Notes on which values the winner keeps its accuracy, and the best row without such a limit. The user's data is taken
/// to have the rows' stored type, or fp32 if they have several.
void add_range_limit(const Rows& candidates, Pick& result) {
  const auto variant_of = [](const Row& row) {
    return row.origin == io::Origin::user ? nullptr : variant_named(parse_operation(row.op), row.variant);
  };
  const Row* winner = result.winner();
  if (winner == nullptr || variant_of(*winner) == nullptr) return;
  const bool has_one_type = std::ranges::all_of(candidates, [&](const Row& row) { return row.dtype == winner->dtype; });
  const auto limit_of = [&](const Row& row) {
    return range_limit(*variant_of(row), parse_dtype(row.dtype), has_one_type ? parse_dtype(row.dtype) : DType::fp32);
  };
  result.range_limit = limit_of(*winner);
  if (!result.range_limit) return;
  const auto best = std::ranges::find_if(result.ranking,
                                         [&](const Row& row) { return variant_of(row) != nullptr && !limit_of(row); });
  if (best != result.ranking.end()) result.best_for_any_values = *best;
}

Pick pick_in_one_problem(const Results& results, const ProblemQuery& query, const Budget& budget) {
  const ChosenProblem problem = choose_problem(results, query);
  Pick result{.budget = budget, .shipped = results.shipped};
  Rows candidates = merged_rows(problem);
  if (problem.is_layers) {
    result.layer_totals = layer_totals(pointers_to(candidates), name_with_type);
    candidates.clear();
    for (const LayerTotal& total : result.layer_totals) candidates.push_back(total.row);
  }
  describe_source(problem, candidates, result);
  const auto is_ok = [](const Row& row) { return row.status == io::Status::ok; };
  if (std::ranges::none_of(candidates, io::is_timed) && std::ranges::any_of(candidates, is_ok)) {
    refuse_untimed(candidates, budget, result.problem);
  }

  Rows usable;
  for (const Row& row : candidates) {
    if (row.status == io::Status::unsupported && !problem.is_layers) continue;
    if (const std::string_view obstacle = obstacle_of(row); obstacle.empty()) {
      usable.push_back(row);
    } else {
      result.left_out.push_back({row, std::string(obstacle)});
    }
  }
  result.ranking = rank(usable, budget);
  if (budget.max_error && !result.ranking.empty()) result.ties = ties_in(result.ranking);
  const auto timer = [](const Row& row) { return io::timer_of(row); };
  if (std::ranges::adjacent_find(usable, std::not_equal_to(), timer) != usable.end()) {
    result.warnings.emplace_back("These rows had different timers, so their times may be 2 us apart for that alone.");
  }
  add_range_limit(usable, result);
  if (result.ranking.empty() && !usable.empty()) result.closest = closest_to(usable, budget);
  const auto has_fixed_split = [](const Row& row) { return !fixed_split_of(row).empty(); };
  if (budget.invariant && !result.ranking.empty() && std::ranges::none_of(usable, has_fixed_split)) {
    result.warnings.emplace_back(
        "Faster variants are batch-invariant too with --split-k invariant, but these rows lack it.");
  }
  return result;
}

/// Nothing if the results hold no such rows.
std::optional<Pick> pick_with_fp64_result(const Results& results, ProblemQuery query, const Budget& budget) try {
  query.result_dtype = "fp64";
  Pick result = pick_in_one_problem(results, query, budget);
  result.assumed.emplace_back("--result-dtype fp64");
  return result;
} catch (const std::invalid_argument&) {
  return std::nullopt;
}

}  // namespace

std::string name_with_type(const Row& row) {
  const bool is_plain = row.dtype == "fp32" || is_raced_function(row);
  return full_label_of(row) + (is_plain ? "" : fmt::format(" on operands stored as {}", row.dtype));
}

Pick pick(const Results& results, ProblemQuery query, const Budget& budget) {
  query.invariant = budget.invariant;
  const Results reliable{without_unreliable_figures(results.runs), results.shipped};
  Pick usual = pick_in_one_problem(reliable, query, budget);
  // If the user named no result type and nothing qualifies, fp32's own rounding may be the cause, so fp64 is tried.
  if (!usual.ranking.empty() || std::ranges::count(usual.assumed, "--result-dtype fp32") == 0) return usual;
  const std::optional<Pick> wide = pick_with_fp64_result(reliable, query, budget);
  if (!wide) return usual;
  const bool is_closer =
      wide->closest && usual.closest && miss_of(*wide->closest, budget) < miss_of(*usual.closest, budget);
  return !wide->ranking.empty() || is_closer ? *wide : usual;
}

}  // namespace ulpbench::report
