// A report as programs read it.

#include "reference/text/json.hpp"
#include "judge/explain/report/wording.hpp"
#include "reference/numbers/float_mode.hpp"
#include "ulpbench/explain.hpp"

namespace ulpbench::explain {
namespace {

Json json_of(const std::vector<Cause>& causes) {
  Json list = Json::array();
  for (const Cause& cause : causes)
    list.push_back({{"tag", cause.tag}, {"detail", cause.detail}, {"advice", cause.advice}});
  return list;
}

Json json_of(const std::optional<Tolerance>& tolerance) {
  return tolerance ? Json{{"rtol", tolerance->rtol}, {"atol", tolerance->atol}} : Json();
}

Json json_of(const Explanation& result, const std::string& file) {
  Json architectures = Json::array();
  for (const Arch arch : result.architectures) architectures.push_back(name_of(arch));
  const auto& expectation = result.expectation;
  return {
      {"file", file},
      {"verdict", name_of(result.verdict)},
      {"passed", passes(result)},
      {"lost_to_range", result.lost_to_range},
      {"causes", json_of(result.causes)},
      {"ties", json_of(result.ties)},
      {"evidence", result.evidence},
      {"architectures", architectures},
      {"rel_error", result.rel_error},
      {"max_abs_error", result.max_abs_error},
      {"compared_elements", result.compared_elements},
      {"tolerance", json_of(result.tolerance)},
      {"expect",
       expectation ? Json{{"variant", expectation->variant}, {"met", expectation->met}, {"detail", expectation->detail}}
                   : Json()}};
}

}  // namespace

std::string to_json(const Report& report, const std::vector<std::string>& names) {
  const DefaultFloatMode mode;
  const std::vector<std::string> files = result_names(report.results.size(), names);
  Json json = {{"schema", 1}, {"results", Json::array()}, {"comparisons", Json::array()}, {"notes", report.notes}};
  for (std::size_t at = 0; at < files.size(); ++at) json["results"].push_back(json_of(report.results[at], files[at]));
  for (const Comparison& comparison : report.comparisons) {
    json["comparisons"].push_back({{"files", Json::array({files[comparison.first], files[comparison.second]})},
                                   {"detail", comparison.detail},
                                   {"tolerance", json_of(comparison.tolerance)}});
  }
  return printed(json);
}

}  // namespace ulpbench::explain
