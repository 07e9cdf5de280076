#include "report/pick.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <iterator>
#include <stdexcept>

#include "bench/timing/turns.hpp"
#include "report/rows/frontier.hpp"
#include "report/rows/text.hpp"
#include "report/same_products.hpp"
#include "ulpbench/variants.hpp"

namespace ulpbench::report {
namespace {

using Rows = std::vector<Row>;

/// What a pair of CUDA events adds to a cold time, rounded up.
constexpr double kEventOverheadUs = 3;
/// Two intervals of the width that `run` aims for reach so far. A wider tie shows a poor measurement, not equal speed.
constexpr double kWidestUsualTie = bench::kWantedInterval * bench::kWantedInterval;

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

/// Gives each place to the best, by `is_better`, of the rows that tie with the first one left.
template <class Ties, class IsBetter>
void break_ties(Rows& rows, const Ties& ties, const IsBetter& is_better) {
  for (auto first = rows.begin(); first != rows.end(); ++first) {
    auto best = first;
    for (auto rival = first + 1; rival != rows.end(); ++rival) {
      if (ties(*first, *rival) && is_better(*rival, *best)) best = rival;
    }
    std::rotate(first, best, best + 1);
  }
}

bool is_more_accurate(const Row& row, const Row& other) { return is_smaller_error(error_of(row), error_of(other)); }
bool is_faster(const Row& row, const Row& other) { return row.time_us < other.time_us; }

Rows rank(Rows rows, const Budget& budget) {
  std::erase_if(rows, [&](const Row& row) { return !within(row, budget); });
  const bool by_error = budget.max_time_us && !budget.max_error;
  std::ranges::stable_sort(rows, {}, [&](const Row& row) {
    return by_error ? std::pair(error_of(row), *row.time_us) : std::pair(*row.time_us, error_of(row));
  });
  if (budget.max_error) break_ties(rows, tie_in_speed, is_more_accurate);
  if (by_error) break_ties(rows, std::not_fn(is_more_accurate), is_faster);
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
  if (is_emulated(row)) return "emulated, so its time is not the format's";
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
  result.assumed = problem.assumed;
  const std::string warning = contention_warning(problem.measurements);
  if (!warning.empty()) result.warnings.push_back(warning);
}

/// The day, or the first and last days, on which these rows were measured.
std::string dates_of(const Rows& rows, const ChosenProblem& problem) {
  std::set<std::string> names;
  for (const Row& row : rows) names.insert(name_with_type(row));
  std::set<std::string> days;
  for (const auto& [row, context] : problem.measurements) {
    if (!context->date.empty() && names.contains(name_with_type(*row))) days.insert(context->date.substr(0, 10));
  }
  if (days.empty()) return {};
  return days.size() == 1 ? *days.begin() : fmt::format("{} to {}", *days.begin(), *days.rbegin());
}

/// Whether the rows had different timers, and that may have decided which is faster or whether they tie.
bool timers_may_decide(const Row& one, const Row& other) {
  if (io::timer_of(one) == io::timer_of(other)) return false;
  const bool is_one_faster = is_faster(one, other);
  Row delayed = is_one_faster ? one : other;
  const Row& slower = is_one_faster ? other : one;
  delayed.time_us = std::min(*delayed.time_us + kEventOverheadUs, *slower.time_us);
  return tie_in_speed(delayed, slower);
}

/// The warning takes the names of the rows that it applies to. With none, there is no warning.
void warn_of(const Rows& rows, const std::function<bool(const Row&)>& applies, fmt::format_string<std::string> warning,
             Pick& result) {
  std::vector<std::string> names;
  for (const Row& row : rows) {
    if (applies(row)) names.push_back(name_with_type(row));
  }
  if (!names.empty()) result.warnings.push_back(fmt::format(warning, fmt::to_string(fmt::join(names, ", "))));
}

/// Warns of the rows whose figures cannot be held against those of the answer as they are.
void warn_of_unlike_rows(const Rows& usable, Pick& result) {
  const Rows answer = result.winner() != nullptr ? Rows{*result.winner()} : result.ranking;
  warn_of(
      usable,
      [&](const Row& row) {
        return error_of(row) <= result.budget.max_error.value_or(INFINITY) &&
               std::ranges::any_of(answer, [&](const Row& chosen) { return timers_may_decide(row, chosen); });
      },
      "The answer and {} had different timers, which alone can put times 2 us apart. Measure them in one run.", result);
  warn_of(usable, lacks_draws, "The errors of {} rest on few elements, and are mostly luck.", result);
  warn_of(
      usable,
      [&](const Row& row) {
        return error_of(row) <= result.budget.max_error.value_or(INFINITY) &&
               std::ranges::any_of(answer, [&](const Row& chosen) {
                 return tie_in_speed(row, chosen) && *chosen.time_us > kWidestUsualTie * *row.time_us;
               });
      },
      "The answer ties with the faster {} only because their intervals are wide. Measure them again.", result);
}

/// Warns of our variants that would be the answer, but were not measured with the split that makes them invariant.
void warn_of_unmeasured_invariance(const Rows& usable, Pick& result) {
  std::set<std::string> unmeasured;
  Rows supposed = usable;
  for (Row& row : supposed) {
    const bool is_measured = std::ranges::any_of(usable, [&](const Row& other) {
      return other.batch_invariant == true && other.variant == row.variant && other.dtype == row.dtype;
    });
    if (is_measured || row.origin != io::Origin::ours) continue;
    row.batch_invariant = true;
    unmeasured.insert(name_with_type(row));
  }
  Rows answer = rank(supposed, result.budget);
  if (result.budget.has_limit()) answer.resize(1);
  warn_of(
      answer, [&](const Row& row) { return unmeasured.contains(name_with_type(row)); },
      "With --split-k invariant, {} may do better, but these rows lack it.", result);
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
  result.date = dates_of(result.ranking.empty() ? candidates : result.ranking, problem);
  warn_of_unlike_rows(usable, result);
  add_range_limit(usable, result);
  if (result.ranking.empty() && !usable.empty()) result.closest = closest_to(usable, budget);
  if (budget.invariant && !result.ranking.empty()) warn_of_unmeasured_invariance(usable, result);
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
  check_and_normalise(query);
  Results reliable{without_unreliable_figures(results.runs), results.shipped};
  name_products_as_asked(query, reliable.runs);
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
