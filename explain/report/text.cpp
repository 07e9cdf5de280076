// A report as people read it.
#include <fmt/format.h>

#include <set>

#include "explain/report/wording.hpp"
#include "reference/numbers/float_mode.hpp"
#include "reference/numbers/names.hpp"
#include "reference/text/text.hpp"
#include "ulpbench/explain.hpp"

namespace ulpbench::explain {
namespace {

constexpr Named<Verdict> kVerdicts[] = {{Verdict::exact, "exact"},
                                        {Verdict::arithmetic, "arithmetic"},
                                        {Verdict::fault, "fault"},
                                        {Verdict::inconclusive, "inconclusive"}};
constexpr Named<Verdict> kMeanings[] = {{Verdict::exact, "It equals the true answer."},
                                        {Verdict::arithmetic, "Honest arithmetic gives this result."},
                                        {Verdict::fault, "Rounding does not give this result."},
                                        {Verdict::inconclusive, "Only a guess would excuse this result."}};

/// A label, and beside it the text, folded at spaces.
std::string field(std::string_view label, std::string_view text) {
  return text.empty() ? "" : wrapped(fmt::format("{:<10}{}", label, text), 2, 12, 100);
}

std::string text_of(const Tolerance& tolerance) {
  return fmt::format("rtol={:g}, atol={:g}", tolerance.rtol, tolerance.atol);
}

std::string text_of(const Explanation& result, const std::string& file) {
  std::string text = fmt::format("{}: {}. {}\n", file, name_of(result.verdict), name_in(kMeanings, result.verdict));
  for (const Cause& cause : result.causes) text += field("cause", cause.tag + ": " + cause.detail + ".");
  for (const Cause& tie : result.ties) text += field("tie", tie.tag + ": " + tie.detail + ".");
  for (const std::string& line : result.evidence)
    text += field(&line == result.evidence.data() ? "evidence" : "", line);
  if (result.verdict != Verdict::exact && result.compared_elements > 0) {
    text += field("error", fmt::format("{:.2g} relative and at most {:.3g}, over {}.", result.rel_error,
                                       result.max_abs_error, counted(result.compared_elements, "element")));
  }
  std::set<std::string> given;
  for (const Cause& cause : result.causes) {
    if (given.insert(cause.advice).second) text += field("to do", cause.advice);
  }
  for (const Cause& tie : result.ties) {
    if (given.insert(tie.advice).second) text += field("to do", tie.advice);
  }
  if (result.verdict == Verdict::arithmetic && result.tolerance) {
    text += field("test with", text_of(*result.tolerance) + " against the true answer, on inputs like these.");
  }
  if (const auto& expectation = result.expectation) {
    text += field("expected", fmt::format("{}: {}; {}.", expectation->variant, expectation->met ? "met" : "NOT met",
                                          expectation->detail));
  }
  return text;
}

}  // namespace

std::string_view name_of(Verdict verdict) { return name_in(kVerdicts, verdict); }

std::string one_line(const Explanation& explanation) {
  std::string line(name_of(explanation.verdict));
  for (const Cause& cause : explanation.causes) {
    line += fmt::format("{} {} ({})", &cause == explanation.causes.data() ? ":" : ";", cause.tag, cause.detail);
  }
  for (const Cause& tie : explanation.ties) line += fmt::format("; ties with {} ({})", tie.tag, tie.detail);
  return line;
}

std::string to_text(const Report& report, const std::vector<std::string>& names) {
  const DefaultFloatMode mode;
  const std::vector<std::string> files = result_names(report.results.size(), names);
  std::string text;
  for (const std::string& note : report.notes) text += "note: " + note + "\n";
  for (std::size_t at = 0; at < files.size(); ++at)
    text += (at > 0 ? "\n" : "") + text_of(report.results[at], files[at]);
  for (const Comparison& comparison : report.comparisons) {
    text += fmt::format("\n{} against {}\n", files[comparison.first], files[comparison.second]);
    text += field("found", comparison.detail + ".");
    if (comparison.tolerance) text += field("test with", text_of(*comparison.tolerance) + " between the two.");
  }
  return text;
}

}  // namespace ulpbench::explain
