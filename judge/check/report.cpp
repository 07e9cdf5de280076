// A judgement as people and programs read it, in the form of explain's.
#include <fmt/format.h>

#include "judge/check/check.hpp"
#include "judge/verdict/json.hpp"
#include "judge/verdict/wording.hpp"
#include "reference/numbers/names.hpp"
#include "reference/text/text.hpp"

namespace ulpbench::check {
namespace {

constexpr Named<Verdict> kMeanings[] = {{Verdict::exact, "It equals the true answer."},
                                        {Verdict::arithmetic, "Honest rounding gives this much error."},
                                        {Verdict::fault, "Rounding does not give this result."},
                                        {Verdict::inconclusive, "These arguments do not tell right from wrong."}};

std::vector<std::string> all_evidence(const OutputJudgement& output) {
  std::vector<std::string> sentences = output.evidence;
  sentences.insert(sentences.end(), output.measurements.begin(), output.measurements.end());
  return sentences;
}

std::string text_of(const OutputJudgement& output) {
  std::string text =
      fmt::format("{}: {}. {}\n", output.name, name_of(output.verdict), name_in(kMeanings, output.verdict));
  text += cause_fields("cause", output.causes);
  if (!output.where.empty()) text += field("where", output.where + ".");
  for (const Cause& cause : output.causes) text += field("to do", cause.advice);
  const ErrorMetrics& metrics = output.metrics;
  text += error_field(output.verdict, metrics.rel_error, metrics.max_abs_error, metrics.checked_elements);
  const bool is_plain_pass = is_honest(output.verdict) && output.causes.empty() && output.evidence.empty();
  return is_plain_pass ? text : text + evidence_fields(all_evidence(output));
}

Json json_of(const std::optional<Ratio>& ratio) {
  return ratio ? Json{{"ratio", ratio->value}, {"limit", ratio->limit}} : Json();
}

Json json_of(const OutputJudgement& output) {
  return {{"name", output.name},
          {"verdict", name_of(output.verdict)},
          {"causes", json_of(output.causes)},
          {"where", or_null(output.where)},
          {"evidence", all_evidence(output)},
          {"rel_error", output.metrics.rel_error},
          {"max_abs_error", output.metrics.max_abs_error},
          {"bias", output.metrics.bias},
          {"honest_rel_error", or_null(output.honest_rel_error)},
          {"whole", json_of(output.whole)},
          {"worst_row", json_of(output.worst_row)},
          {"worst_element", json_of(output.worst_element)}};
}

}  // namespace

std::string one_line(const Judgement& judgement) {
  std::string line(name_of(judgement.verdict));
  std::string_view separator = ":";
  for (const OutputJudgement& output : judgement.outputs) {
    if (output.verdict != judgement.verdict) continue;
    for (const Cause& cause : output.causes) {
      line += fmt::format("{} {}{} ({}{})", separator, name_of(cause.tag),
                          judgement.outputs.size() > 1 ? " in " + output.name : "",
                          output.where.empty() ? "" : output.where + ": ", cause.detail);
      separator = ";";
    }
  }
  return line;
}

std::string to_text(const Judgement& judgement) {
  std::string text;
  for (const std::string& note : judgement.notes) text += wrapped("note: " + note, 0, 6, 100);
  for (const OutputJudgement& output : judgement.outputs) {
    text += (&output == judgement.outputs.data() ? "" : "\n") + text_of(output);
  }
  return text;
}

std::string to_json(const Judgement& judgement) {
  Json json = {{"schema", 1},
               {"verdict", name_of(judgement.verdict)},
               {"diagnosis", one_line(judgement)},
               {"rel_error", judgement.metrics.rel_error},
               {"max_abs_error", judgement.metrics.max_abs_error},
               {"outputs", Json::array()},
               {"notes", judgement.notes}};
  for (const OutputJudgement& output : judgement.outputs) json["outputs"].push_back(json_of(output));
  return printed(json);
}

}  // namespace ulpbench::check
