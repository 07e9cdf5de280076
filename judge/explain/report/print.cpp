// A report as text and as JSON.
#include <fmt/format.h>

#include <algorithm>

#include "judge/explain/report/advice.hpp"
#include "judge/verdict/json.hpp"
#include "judge/verdict/wording.hpp"
#include "reference/numbers/float_mode.hpp"
#include "reference/numbers/names.hpp"
#include "ulpbench/explain.hpp"

namespace ulpbench::explain {
namespace {

constexpr Named<Verdict> kMeanings[] = {{Verdict::exact, "It equals the true answer."},
                                        {Verdict::arithmetic, "Honest arithmetic gives this result."},
                                        {Verdict::fault, "Rounding does not give this result."},
                                        {Verdict::inconclusive, "Nothing shows that this result is right."}};

std::string text_of(const Tolerance& tolerance) {
  return fmt::format("rtol={:g}, atol={:g}", tolerance.rtol, tolerance.atol);
}

bool misses_expectation(const Explanation& result) { return result.expectation && !result.expectation->met; }

std::string headline(const Explanation& result) {
  if (!is_honest(result.verdict) || passes(result))
    return fmt::format("{}. {}", name_of(result.verdict), name_in(kMeanings, result.verdict));
  return fmt::format("does not pass. {}", result.lost_to_range
                                              ? "Values were lost to a range narrower than the result's type."
                                              : "It is less accurate than expected.");
}

/// The "to do" lines. A result that passes gets only the first, which is for the cause that matters most.
std::string cures_for(const Explanation& result) {
  std::vector<std::string> cures;
  const auto add = [&](const std::string& advice) {
    if (!advice.empty() && std::ranges::count(cures, advice) == 0) cures.push_back(advice);
  };
  for (const Cause& cause : result.causes) add(cause.advice);
  if (passes(result) && !cures.empty()) cures.resize(1);
  for (const Cause& tie : result.ties) {
    if (is_fault(tie) || result.verdict == Verdict::fault) add(tie.advice);
  }
  if (result.verdict == Verdict::arithmetic && !result.lost_to_range && misses_expectation(result))
    add(result.expectation->advice);
  std::string text;
  for (const std::string& cure : cures) text += field("to do", cure);
  return text;
}

/// The verdict, its causes and their cure come first, and what was measured after them.
std::string text_of(const Explanation& result, const std::string& file) {
  std::string text = fmt::format("{}: {}\n", file, headline(result));
  text += cause_fields("cause", result.causes) + cause_fields("tie", result.ties) + cures_for(result);
  if (const auto& expectation = result.expectation; expectation && result.verdict != Verdict::fault) {
    text += field("expected", fmt::format("{}: {}; {}.", expectation->variant, expectation->met ? "met" : "NOT met",
                                          expectation->detail));
  }
  text += evidence_fields(result.evidence);
  text += error_field(result.verdict, result.rel_error, result.max_abs_error, result.compared_elements);
  if (result.verdict == Verdict::arithmetic && result.tolerance && passes(result)) {
    text += field("test with", text_of(*result.tolerance) + " against the true answer, on inputs like these.");
  }
  return text;
}

/// Among several results, those that do not pass are named before anything else.
std::string summary_of_failures(const Report& report, const std::vector<std::string>& files) {
  std::vector<std::string> failed;
  for (std::size_t at = 0; at < files.size(); ++at) {
    if (!passes(report.results[at])) failed.push_back(files[at]);
  }
  if (files.size() < 2 || failed.empty()) return "";
  return fmt::format("{} {} not pass.\n\n", joined(failed), failed.size() == 1 ? "does" : "do");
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

std::vector<std::string> result_names(std::size_t count, std::vector<std::string> names) {
  names.resize(count);
  for (std::size_t at = 0; at < count; ++at) {
    if (names[at].empty()) names[at] = fmt::format("result {}", at + 1);
  }
  return names;
}

}  // namespace

std::string one_line(const Explanation& explanation) {
  std::string line(name_of(explanation.verdict));
  for (const Cause& cause : explanation.causes) {
    line +=
        fmt::format("{} {} ({})", &cause == explanation.causes.data() ? ":" : ";", name_of(cause.tag), cause.detail);
  }
  for (const Cause& tie : explanation.ties) line += fmt::format("; ties with {} ({})", name_of(tie.tag), tie.detail);
  return line;
}

std::string to_text(const Report& report, const std::vector<std::string>& names) {
  const DefaultFloatMode mode;
  const std::vector<std::string> files = result_names(report.results.size(), names);
  std::string text = summary_of_failures(report, files);
  for (std::size_t at = 0; at < files.size(); ++at)
    text += (at > 0 ? "\n" : "") + text_of(report.results[at], files[at]);
  for (const Comparison& comparison : report.comparisons) {
    text += fmt::format("\n{} against {}\n", files[comparison.first], files[comparison.second]);
    text += field("found", comparison.detail + ".");
    if (comparison.tolerance) text += field("test with", text_of(*comparison.tolerance) + " between the two.");
  }
  for (const std::string& note : report.notes) text += "note: " + note + "\n";
  return text;
}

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
