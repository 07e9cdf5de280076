// The report as JSON. docs/audit.md lists the fields.

#include <cmath>

#include "judge/audit/report/verdict.hpp"
#include "reference/numbers/names.hpp"
#include "reference/text/json.hpp"

namespace ulpbench::audit {
namespace {

constexpr Named<Reduction> kReductions[] = {{Reduction::forward, "forward"},
                                            {Reduction::backward, "backward"},
                                            {Reduction::neighbours, "neighbours"},
                                            {Reduction::halves, "halves"}};
constexpr Named<Level::Kind> kKinds[] = {{Level::Kind::parts, "parts"},
                                         {Level::Kind::lanes, "lanes"},
                                         {Level::Kind::remainder_first, "remainder-first"},
                                         {Level::Kind::pairwise, "pairwise"}};
constexpr Named<Multiplier> kMultipliers[] = {
    {Multiplier::fused, "fused"}, {Multiplier::separate, "separate"}, {Multiplier::tensor_core, "tensor-core"}};
constexpr Named<Summing> kSummings[] = {
    {Summing::rounded, "rounded"}, {Summing::compensated, "compensated"}, {Summing::exact, "exact"}};
constexpr Named<Fate> kFates[] = {
    {Fate::kept, "kept"}, {Fate::becomes_nan, "becomes-nan"}, {Fate::becomes_finite, "becomes-finite"}};

Json json_of(const Width& width) {
  return {{"fraction_bits", or_null(width.fraction_bits)},
          {"rounding", or_null(width.rounding ? words_for(*width.rounding) : "")}};
}

Json json_of(Conversion conversion) {
  return {{"format", name_of(conversion.format)}, {"rounding", words_for(conversion.rounding)}};
}

Json json_of(const Widths& precision, const Form& form) {
  Json json;
  for (int operand = 0; operand < form.operand_count(); ++operand) {
    json[std::string(form.operands[operand].code)] = json_of(precision.operands[operand]);
  }
  json["a"] = json_of(precision.operands[0]);  // A sum's x is there under both names.
  const AccumulatorWidth& accumulator = precision.accumulator;
  json["accumulator"] = {{"fraction_bits", or_null(accumulator.fraction_bits)},
                         {"at_least", accumulator.at_least > 0 ? Json(accumulator.at_least) : Json()},
                         {"kind", or_null(name_in(kSummings, accumulator.kind))}};
  return json;
}

Json json_of(const Level& level) {
  Json json = {{"kind", name_in(kKinds, level.kind)}, {"length", level.length}};
  if (level.kind == Level::Kind::remainder_first) return json;
  if (level.kind != Level::Kind::parts) json["lanes"] = level.lanes;
  json["rounded_to"] = or_null(level.rounded ? name_of(*level.rounded) : "");
  json["added_in"] = name_of(level.total);
  json["meeting"] = name_in(kReductions, level.reduction);
  return json;
}

Json json_of(const Arithmetic& arithmetic) {
  const GemmArithmetic& products = arithmetic.products;
  Json json = {{"description", describe(arithmetic)},
               {"variant", or_null(variant_name(arithmetic))},
               {"a", json_of(products.a)}};
  if (form_of(arithmetic.operation).multiplies()) {
    json["b"] = json_of(products.b);
    json["scaled"] = products.has_scales();
    json["split"] = products.decomposition != Decomposition::whole;
    json["multiplier"] = name_in(kMultipliers, products.multiplier);
  }
  if (products.multiplier == Multiplier::tensor_core) {
    json["arch"] = name_of(arithmetic.arch);
    json["block"] = arithmetic.products_per_instruction();
  }
  json["accumulator"] = arithmetic.exact ? "exact" : name_of(products.accumulator);
  json["levels"] = Json::array();
  for (const Level& level : arithmetic.levels) json["levels"].push_back(json_of(level));
  json["result"] = json_of(arithmetic.result);
  return json;
}

Json json_of(const Reading& reading, const Form& form) {
  return {{"shape", form.text_of(reading.setting.extents)},
          {"replay", reading.arithmetic ? json_of(*reading.arithmetic) : Json()},
          {"compared_elements", reading.compared},
          {"repeats_bits", reading.repeats_bits},
          {"first_part", or_null(reading.first_part)},
          {"meeting_fraction_bits", or_null(reading.meeting_bits)},
          {"evidence", reading.evidence}};
}

Json json_of(const Report& report, const Fault& fault) {
  return {{"tag", name_of(fault.tag)},
          {"detail", fault.detail},
          {"advice", advice_for(report, fault)},
          {"shape", fault.shape},
          {"views", or_null(fault.views)},
          {"condition", or_null(fault.condition)},
          {"intermittent", fault.runs > 1 ? Json(fault.failures < fault.runs) : Json()},
          {"runs", fault.runs},
          {"failures", fault.failures},
          {"reproduction", fault.reproduction}};
}

Json arithmetic_json(const Report& report, const Form& form) {
  const auto fate = [](std::optional<Fate> found) { return or_null(found ? name_in(kFates, *found) : ""); };
  const Reproducibility& repeats = report.reproducibility;
  const Reading* const base = report.base_reading();
  Json json = {{"shape", report.has_widths ? Json(form.text_of(report.domain.base.extents)) : Json()}};
  json.update(json_of(report.groundwork.precision, form));
  json["result"] = json_of(report.groundwork.precision.result);
  json["result"]["type"] = or_null(report.result_type ? name_of(*report.result_type) : "");
  for (int operand = 0; operand < form.operand_count(); ++operand) {
    json[std::string(form.operands[operand].code)]["largest"] = or_null(report.largest_values.operands[operand]);
  }
  json["a"]["largest"] = or_null(report.largest_values.operands[0]);
  json["result"]["largest"] = or_null(report.largest_values.result);
  json["narrower_than_types"] = narrower_than_types(report);
  json["flushes_subnormals"] = or_null(report.specials.flushes_subnormals());
  json["infinity"] = fate(report.specials.infinity);
  json["nan"] = fate(report.specials.nan);
  json["deterministic"] = or_null(repeats.deterministic);
  json["batch_invariant"] = or_null(repeats.batch_invariant);
  json["bits_change_at"] = or_null(repeats.differs_at ? form.text_of(*repeats.differs_at) : "");
  json["replay"] = base != nullptr && base->arithmetic ? json_of(*base->arithmetic) : Json();
  json["changes"] = Json::array();
  for (const Change& change : report.changes) {
    Json entry = {{"axis", change.axis.name}, {change.upward ? "from" : "up_to", change.extent}};
    entry.update(json_of(change.precision, form));
    json["changes"].push_back(entry);
  }
  json["readings"] = Json::array();
  for (const Reading& reading : report.readings) json["readings"].push_back(json_of(reading, form));
  return json;
}

Json coverage_json(const Report& report, const Form& form) {
  const auto support = [](Support found) {
    return found == Support::not_promised ? Json() : Json(found == Support::accepted);
  };
  Json views = Json::object();
  for (int operand = 0; operand < form.operand_count(); ++operand) {
    const auto& [transposed, gap, skip, offset] = report.domain.views[operand];
    views[std::string(form.operands[operand].code)] = {{"other_layout", support(transposed)},
                                                       {"row_gaps", support(gap)},
                                                       {"element_gaps", support(skip)},
                                                       {"unaligned", support(offset)}};
  }
  Json values;
  for (int operand = 0; report.binades && operand < form.operand_count(); ++operand) {
    const auto [low, high] = (*report.binades)[operand];
    values[std::string(form.operands[operand].code)] = {{"from", std::ldexp(1, low)}, {"to", std::ldexp(2, high)}};
  }
  return {{"calls", report.calls_made},
          {"checked", report.checked},
          {"shapes", report.shapes},
          {"shapes_needed", report.domain.shapes_needed()},
          {"untried", or_null(report.untried)},
          {"values", values},
          {"declined", report.declined},
          {"first_refusal", or_null(report.first_refusal)},
          {"max_shape", form.text_of(report.domain.limit)},
          {"largest", form.text_of(report.largest)},
          {"multiples_of", form.text_of(report.domain.granule)},
          {"views", views},
          {"batches", support(report.domain.batches)}};
}

}  // namespace

std::string to_json(const Report& report) {
  const Form& form = form_of(report.operation);
  Json faults = Json::array();
  for (const Fault& fault : report.faults) faults.push_back(json_of(report, fault));
  return printed(
      {{"schema", 1},
       {"kernel", report.interface.name},
       {"op", name_of(report.operation)},
       {"dtype", name_of(report.dtype)},
       {"verdict", words_for(report.verdict())},
       {"advice", report.verdict() == Verdict::inconclusive ? Json(advice_for_inconclusive(report)) : Json()},
       {"faults", faults},
       {"arithmetic", arithmetic_json(report, form)},
       {"coverage", coverage_json(report, form)},
       {"seed", report.seed},
       {"calls", report.calls}});
}

std::string to_json(const Reading& reading, Operation operation) {
  return printed(json_of(reading, form_of(operation)));
}

std::string to_json(const Arithmetic& arithmetic) { return printed(json_of(arithmetic)); }

}  // namespace ulpbench::audit
