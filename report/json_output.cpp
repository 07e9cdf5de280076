// What `pick --json` and `compare --json` print.

#include "report/advice.hpp"
#include "report/compare.hpp"
#include "report/pick.hpp"
#include "report/row_json.hpp"

namespace ulpbench::report {
namespace {

Json row_or_null(const std::optional<io::Row>& row) { return row ? json_of(*row) : Json(); }

Json rows_json(const std::vector<io::Row>& rows) {
  Json json = Json::array();
  for (const io::Row& row : rows) json.push_back(json_of(row));
  return json;
}

Json advice_json(const Advice& advice) {
  return {{"description", advice.description}, {"cpp", or_null(advice.cpp)},         {"python", or_null(advice.python)},
          {"cublas", or_null(advice.cublas)},  {"pytorch", or_null(advice.pytorch)}, {"triton", or_null(advice.triton)},
          {"jax", or_null(advice.jax)}};
}

}  // namespace

std::string pick_as_json(const Pick& pick) {
  Json left_out = Json::array();
  for (const auto& [row, reason] : pick.left_out) left_out.push_back({{"reason", reason}, {"row", json_of(row)}});
  Json totals = Json::array();
  for (const auto& [row, pass_times_us] : pick.layer_totals) {
    Json& total = totals.emplace_back(json_of(row));
    for (std::size_t pass = 0; pass < io::kPasses.size(); ++pass) {
      total["pass_times_us"][std::string(io::kPasses[pass])] = or_null(pass_times_us[pass]);
    }
  }
  const io::Row* winner = pick.winner();
  return printed({{"schema", io::kSchema},
                  {"problem", pick.problem},
                  {"device", pick.device},
                  {"shipped", pick.shipped},
                  {"assumed", pick.assumed},
                  {"warnings", pick.warnings},
                  {"budget",
                   {{"max_error", or_null(pick.budget.max_error)},
                    {"max_time_us", or_null(pick.budget.max_time_us)},
                    {"deterministic", pick.budget.deterministic},
                    {"invariant", pick.budget.invariant}}},
                  {"pick", winner != nullptr ? json_of(*winner) : Json()},
                  {"range_limit", pick.range_limit ? Json(*pick.range_limit) : Json()},
                  {"best_for_any_values", row_or_null(pick.best_for_any_values)},
                  {"advice", winner != nullptr ? advice_json(advice_for(*winner)) : Json()},
                  {"closest", row_or_null(pick.closest)},
                  {"ranking", rows_json(pick.ranking)},
                  {"ties", rows_json(pick.ties)},
                  {"left_out", left_out},
                  {"layer_totals", totals}});
}

std::string comparison_as_json(const RunComparison& comparison) {
  Json changes = Json::array();
  for (const RowChange& change : comparison.changes) {
    changes.push_back({{"kind", words_for(change.kind).json_name},
                       {"regression", change.regression},
                       {"variant", change.variant},
                       {"problem", change.problem},
                       {"detail", change.detail},
                       {"old", row_or_null(change.before)},
                       {"new", row_or_null(change.after)}});
  }
  return printed({{"schema", io::kSchema},
                  {"regressed", comparison.regressed()},
                  {"common_rows", comparison.common_rows},
                  {"unchanged_rows", comparison.unchanged_rows},
                  {"compared_times", comparison.compared_times},
                  {"warnings", comparison.warnings},
                  {"software", comparison.upgrades},
                  {"changes", changes}});
}

}  // namespace ulpbench::report
