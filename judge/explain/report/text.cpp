// A report as people read it.
#include <fmt/format.h>

#include <algorithm>

#include "judge/explain/report/advice.hpp"
#include "judge/explain/report/wording.hpp"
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
                                        {Verdict::inconclusive, "Nothing shows that this result is right."}};

/// A label, and beside it the text, folded at spaces.
std::string field(std::string_view label, std::string_view text) {
  return text.empty() ? "" : wrapped(fmt::format("{:<10}{}", label, text), 2, 12, 100);
}

std::string text_of(const Tolerance& tolerance) {
  return fmt::format("rtol={:g}, atol={:g}", tolerance.rtol, tolerance.atol);
}

bool misses_expectation(const Explanation& result) { return result.expectation && !result.expectation->met; }

std::string headline(const Explanation& result) {
  const bool is_honest = result.verdict == Verdict::exact || result.verdict == Verdict::arithmetic;
  if (!is_honest || passes(result))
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
  for (const Cause& cause : result.causes) text += field("cause", cause.tag + ": " + cause.detail + ".");
  for (const Cause& tie : result.ties) text += field("tie", tie.tag + ": " + tie.detail + ".");
  text += cures_for(result);
  if (const auto& expectation = result.expectation; expectation && result.verdict != Verdict::fault) {
    text += field("expected", fmt::format("{}: {}; {}.", expectation->variant, expectation->met ? "met" : "NOT met",
                                          expectation->detail));
  }
  for (const std::string& line : result.evidence)
    text += field(&line == result.evidence.data() ? "evidence" : "", line);
  if (result.verdict != Verdict::exact && result.compared_elements > 0) {
    text += field("error", fmt::format("{:.2g} relative and at most {:.3g}, over {}.", result.rel_error,
                                       result.max_abs_error, counted(result.compared_elements, "element")));
  }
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

}  // namespace ulpbench::explain
