// The best variant for one problem within a budget.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "report/choose_problem.hpp"
#include "report/rows/layers.hpp"

namespace ulpbench::report {

/// With `max_error` the fastest wins, or the most accurate of those that tie with it. With only `max_time_us` the most
/// accurate wins, or the fastest of those with an equal error.
struct Budget {
  std::optional<double> max_error;
  std::optional<double> max_time_us;
  bool deterministic = false;
  bool invariant = false;

  bool has_limit() const { return max_error || max_time_us; }
};

/// A row that could not be ranked, such as one that failed.
struct LeftOut {
  io::Row row;
  std::string reason;
};

struct Pick {
  Budget budget;
  /// The rows within the budget, best first. With no budget, the frontier from fastest to most accurate.
  std::vector<io::Row> ranking;
  /// The rows of the ranking over which the winner was chosen although their speeds tie.
  std::vector<io::Row> ties;
  /// The values on which the winner keeps its accuracy, if it does not on all. Then `best_for_any_values` is the best
  /// row of the ranking that does.
  std::optional<std::string> range_limit;
  std::optional<io::Row> best_for_any_values;
  /// If the ranking is empty, the row that misses by the smallest factor.
  std::optional<io::Row> closest;
  std::vector<LeftOut> left_out;
  /// If the problem is layers, the total of each variant. The rows above are then such totals too.
  std::vector<LayerTotal> layer_totals;

  // Where the figures come from.
  std::string problem;
  std::string device;
  std::string arch;
  std::string date;  ///< of the ranked rows: a day, or the first and the last
  bool shipped = false;
  std::set<std::string> measured_variants;
  std::vector<std::string> assumed;
  std::vector<std::string> warnings;

  /// Null if no row is within the budget, or there is no budget.
  const io::Row* winner() const { return budget.has_limit() && !ranking.empty() ? &ranking.front() : nullptr; }
};

/// Throws std::invalid_argument as choose_problem does, and if the problem's rows have no times to rely on.
Pick pick(const Results& results, ProblemQuery query, const Budget& budget);

std::string format_pick(const Pick& pick);
/// As docs/decisions.md describes it.
std::string pick_as_json(const Pick& pick);

/// The row's label, and its stored type unless that is fp32.
std::string name_with_type(const io::Row& row);

}  // namespace ulpbench::report
