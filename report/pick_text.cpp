#include <fmt/ranges.h>

#include <algorithm>

#include "report/advice.hpp"
#include "report/pick.hpp"
#include "report/rows/frontier.hpp"
#include "report/rows/text.hpp"

namespace ulpbench::report {
namespace {

using Rows = std::vector<Row>;

std::string describe(const Budget& budget) {
  std::vector<std::string> limits;
  if (budget.max_error) limits.push_back("an error of at most " + format_error(budget.max_error));
  if (budget.max_time_us) limits.push_back("a time of at most " + format_time(budget.max_time_us));
  return fmt::format("{}{}variant{}{}", budget.deterministic ? "deterministic " : "",
                     budget.invariant ? "batch-invariant " : "", limits.empty() ? "" : " with ",
                     fmt::join(limits, " and "));
}

std::string format_source(const Pick& pick) {
  std::string text;
  const auto add = [&](std::string_view title, const std::string& value) {
    constexpr std::size_t kTitleWidth = 9;
    text += wrapped(fmt::format("{:<{}}{}", title, kTitleWidth, value), 0, kTitleWidth);
  };
  add("Problem", pick.problem);
  add("Device", pick.device + (pick.arch.empty() ? "" : fmt::format(" ({})", pick.arch)) +
                    (pick.date.empty() ? "" : ", measured " + pick.date));
  if (pick.shipped) add("Figures", "the results shipped with ulpbench, not a measurement of this machine");
  const std::set<std::string>& variants = pick.measured_variants;
  add("Among", variants.size() <= 4
                   ? fmt::format("only {}; no other was measured on this problem", fmt::join(variants, ", "))
                   : fmt::format("the {} variants that were measured on this problem", variants.size()));
  if (!pick.assumed.empty()) add("Assumed", fmt::format("{}", fmt::join(pick.assumed, " ")));
  for (const std::string& warning : pick.warnings) add("Warning", warning);
  return text;
}

/// A raced function may have been called too seldom to tell.
std::string determinism_of(const Row& row) {
  if (!row.deterministic && !row.distinct_results) return "unknown";
  return is_deterministic(row) ? "yes" : "no";
}

std::string invariance_of(const Row& row) { return !row.batch_invariant ? "" : *row.batch_invariant ? "yes" : "no"; }

using Roles = std::vector<std::pair<std::string, const Row*>>;

std::string format_roles(const Roles& roles) {
  std::vector<TextColumn> columns{{"", true},
                                  {"variant", true},
                                  {"stored as", true},
                                  {"time"},
                                  {std::string(throughput_unit(*roles.front().second))},
                                  {"error"},
                                  {"deterministic", true},
                                  {"batch-invariant", true}};
  for (const auto& [role, row] : roles) {
    auto column = columns.begin();
    for (const std::string& cell :
         {role, full_label_of(*row), row->dtype, format_time(row->time_us), format_amount(throughput_of(*row)),
          format_error(ranking_error(*row)), determinism_of(*row), invariance_of(*row)}) {
      (column++)->cells.push_back(cell);
    }
  }
  return format_columns(columns);
}

std::string format_range_limit(const Pick& pick) {
  if (!pick.range_limit) return {};
  const std::optional<Row>& best = pick.best_for_any_values;
  return fmt::format(" It keeps that accuracy only for {}. {}", *pick.range_limit,
                     best ? fmt::format("For any values, the best is {}.", name_with_type(*best))
                          : "No variant within the budget keeps it for any values.");
}

std::string format_ties(const Pick& pick) {
  if (pick.ties.empty()) return {};
  std::vector<std::string> names(pick.ties.size());
  std::ranges::transform(pick.ties, names.begin(), name_with_type);
  return fmt::format(" It ties in speed with {}, and is at least as accurate.", fmt::join(names, ", "));
}

/// Ties do not carry over: a row may tie with the winner, though not with the fastest.
std::string format_near_tie(const Pick& pick) {
  const Row& winner = pick.ranking.front();
  const Row* best = &winner;
  for (const Row& row : pick.ranking) {
    if (tie_in_speed(winner, row) && is_smaller_error(*ranking_error(row), *ranking_error(*best))) best = &row;
  }
  if (best == &winner || pick.ties.empty()) return {};
  return fmt::format(" Nearly as fast, and more accurate, is {}.", name_with_type(*best));
}

std::string format_winner(const Pick& pick) {
  const Rows& ranking = pick.ranking;
  const Budget& budget = pick.budget;
  const Row& winner = ranking.front();
  Roles roles{{"pick", &winner}};
  if (ranking.size() > 1) roles.emplace_back("runner-up", &ranking[1]);
  const auto add_first = [&](std::string_view role, const auto& fits) {
    const auto found = std::ranges::find_if(ranking, fits);
    if (found != ranking.end() && found - ranking.begin() > 1) roles.emplace_back(role, &*found);
  };
  if (pick.best_for_any_values) roles.emplace_back("any values", &*pick.best_for_any_values);
  add_first("best from fp32", [](const Row& row) { return row.dtype == "fp32"; });
  add_first("vendor's best", [](const Row& row) { return row.origin == io::Origin::vendor; });

  std::string text =
      wrapped(fmt::format("The {} {} is {}.{}{}{}", budget.max_error ? "fastest" : "most accurate", describe(budget),
                          name_with_type(winner), format_ties(pick), format_range_limit(pick), format_near_tie(pick)));
  text += "\n" + format_roles(roles);
  if (ranking.size() == 1) text += "  There is no runner-up: nothing else qualifies.\n";
  if (winner.result_spread > 0.0) {
    text += fmt::format("  That is the error of one run. Repeated runs of {} differed by up to {}.\n",
                        printable(winner.variant), format_error(winner.result_spread));
  }
  text += "\n" + how_to_get(winner);
  if (budget.invariant) text += "  Only ulpbench's own calls promise batch invariance.\n";
  const auto vendors_best = std::ranges::find(ranking, io::Origin::vendor, &Row::origin);
  if (vendors_best != ranking.end() && vendors_best != ranking.begin() && advice_for(winner).cublas.empty()) {
    text += "\n" + how_to_get(*vendors_best);
  }
  return text;
}

std::string format_frontier(const Rows& frontier, const Budget& budget) {
  Roles roles;
  for (const Row& row : frontier) roles.emplace_back("", &row);
  return fmt::format("No other {} is better than these in both time and error, beyond a tie in speed:\n\n{}\n",
                     describe(budget), format_roles(roles)) +
         "Give --max-error or --max-time to pick one and see how to get it.\n";
}

std::string format_miss(const Row& closest, const Budget& budget) {
  const bool lacks_invariant = budget.invariant && closest.batch_invariant != true && closest.op == "gemm";
  return wrapped(fmt::format("There is no {}. The closest is {}.", describe(budget), name_with_type(closest))) + "\n" +
         format_roles({{"closest", &closest}}) +
         (lacks_invariant ? "\nTo measure batch-invariant products, give `ulpbench run` --split-k invariant.\n" : "");
}

std::string format_answer(const Pick& pick) {
  if (pick.winner() != nullptr) return format_winner(pick);
  if (!pick.ranking.empty()) return format_frontier(pick.ranking, pick.budget);
  if (pick.closest) return format_miss(*pick.closest, pick.budget);
  return "No variant gave a usable result for this problem.\n";
}

std::string format_left_out(const std::vector<LeftOut>& left_out) {
  std::vector<std::string> names;
  names.reserve(left_out.size());
  for (const auto& [row, reason] : left_out) names.push_back(fmt::format("{} ({})", name_with_type(row), reason));
  return names.empty() ? "" : "\n" + wrapped(fmt::format("Left out: {}", fmt::join(names, ", ")), 0, 2);
}

/// The fastest first, and those without a total last.
std::string format_totals(std::vector<LayerTotal> totals) {
  std::ranges::stable_sort(totals, {},
                           [](const LayerTotal& total) { return std::pair(!total.row.time_us, total.row.time_us); });
  const auto differs = [&](const LayerTotal& total) { return total.row.dtype != totals.front().row.dtype; };
  if (totals.empty()) return {};
  return "\n" + format_layer_totals(totals, std::ranges::any_of(totals, differs) ? name_with_type : full_label_of);
}

}  // namespace

std::string format_pick(const Pick& pick) {
  return format_answer(pick) + format_totals(pick.layer_totals) + "\n" + format_source(pick) +
         format_left_out(pick.left_out);
}

}  // namespace ulpbench::report
