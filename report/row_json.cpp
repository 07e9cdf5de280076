#include "report/row_json.hpp"

#include "io/results/formats.hpp"
#include "report/results.hpp"
#include "report/rows/frontier.hpp"

namespace ulpbench::report {

Json json_of(const io::Row& row) {
  Json json = Json::parse(io::to_json({{}, {row}}))["results"][0];
  json["label"] = full_label_of(row);
  json["error"] = or_null(ranking_error(row));
  return json;
}

Json json_of(const io::Context& context) { return Json::parse(io::to_json({context, {}}))["context"]; }

}  // namespace ulpbench::report
