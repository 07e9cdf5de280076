#include "judge/function_audit/report.hpp"

#include <fmt/format.h>

#include "judge/verdict/json.hpp"
#include "judge/verdict/wording.hpp"
#include "reference/numbers/names.hpp"
#include "reference/text/text.hpp"

namespace ulpbench::function_audit {
namespace {

constexpr Named<Symptom> kSymptomNames[] = {
    {Symptom::lost_digits, "lost-digits"},         {Symptom::wrong_values, "wrong-values"},
    {Symptom::not_finite, "not-finite"},           {Symptom::wrote_outside, "wrote-outside"},
    {Symptom::wrote_read_only, "wrote-read-only"}, {Symptom::crash, "crash"}};

std::string sentence(const std::string& text) { return text.empty() ? text : printable(text) + "."; }

std::vector<std::string> needs_of(const Finding& fault) {
  std::vector<std::string> needs = describe_views(fault.smallest.trial);
  if (const std::vector<std::string> changes = describe_changes(fault.smallest.trial); !changes.empty()) {
    needs.push_back(joined(changes));
  }
  if (fault.needs_nan_around) needs.emplace_back("NaN around the arguments, so it reads outside them");
  if (fault.needs_nan_in_free_memory)
    needs.emplace_back("NaN in free memory, so it uses memory that it has not written");
  return needs;
}

std::string text_of_fault(const Report& report, std::size_t index) {
  const Finding& fault = report.faults[index];
  const Result& result = fault.smallest;
  std::string text = fmt::format("\nfault {}: {}\n", index + 1, name_in(kSymptomNames, result.symptom));
  text += field(fault.is_shrunk ? "smallest" : "at", sentence(describe_sizes(report.sizes, result.trial.sizes)));
  text +=
      field(fault.is_intermittent() ? "with" : "needs", sentence(fmt::format("{}", fmt::join(needs_of(fault), "; "))));
  text += field("fails", sentence(fault.condition));
  if (fault.is_intermittent()) {
    text += field("repeats", fmt::format("{} of {} calls with the same arguments failed. Look for a race, or for state "
                                         "that an earlier call left.",
                                         fault.identical_failures, fault.identical_calls));
  }
  text += field("cause", sentence(result.message));
  for (const check::OutputJudgement& output : result.judgement.outputs) {
    if (output.verdict != Verdict::fault) continue;
    for (const Cause& cause : output.causes) {
      text += field("cause", fmt::format("{} in {}: {}.", name_of(cause.tag), output.name, cause.detail));
    }
    text += field("where", sentence(output.where));
  }
  return text + field("rerun", fmt::format("report.faults[{}].check(function, reference)", index));
}

std::string text_of_unstable(const Report& report) {
  if (report.unstable.empty()) return {};
  std::string text = "\nIt loses digits on these values:\n";
  for (const Result& result : report.unstable) {
    const std::vector<std::string> changes = describe_changes(result.trial);
    const ErrorMetrics& metrics = result.judgement.metrics;
    const std::string error = metrics.nonfinite > 0 ? "infinities or NaN, as in the reference in these types"
                                                    : fmt::format("a relative error of {:.2g}", metrics.rel_error);
    const std::string sizes = describe_sizes(report.sizes, result.trial.sizes);
    text += wrapped(fmt::format("{}: {}{}.", changes.empty() ? "your own" : joined(changes), error,
                                sizes.empty() ? "" : ", at " + sizes),
                    2, 4, 100);
  }
  return text;
}

std::string text_of_effort(const Report& report) {
  std::string text = field(
      "tried", fmt::format("{} at {} of sizes: {} with views and {} with changed values. That took "
                           "{} and {:.1f} s, with seed {}.",
                           counted(report.trials, "trial"), counted(report.sizes_judged, "set"), report.trials_of_views,
                           report.trials_of_values, counted(report.calls, "call"), report.seconds, report.seed));
  const auto add_skipped = [&](std::string_view label, std::string_view why, const Skipped& skipped) {
    if (skipped.count == 0) return;
    text +=
        field(label, sentence(fmt::format("{}{}. The first: {}", counted(skipped.count, "trial"), why, skipped.first)));
  };
  add_skipped("declined", "", report.declined);
  add_skipped("skipped", " without a true answer", report.without_answer);
  add_skipped("unjudged", " that could not tell right from wrong", report.unjudged);
  if (report.chance_failures > 0) {
    text += field("chance", counted(report.chance_failures, "trial") +
                                " just over a limit, where other draws at those sizes passed.");
  }
  if (!report.whole_number_arguments.empty()) {
    text += field("kept",
                  fmt::format("The values of {}, which are all whole numbers.", joined(report.whole_number_arguments)));
  }
  if (!report.written_arguments.empty())
    text += field("changes", "It writes to " + joined(report.written_arguments) + ".");
  if (report.bits_repeat) {
    text += field("bits",
                  *report.bits_repeat ? "Repeated calls gave the same bits." : "Repeated calls gave different bits.");
  }
  return text;
}

Json json_of(const Report& report, const Result& result) {
  Json sizes = Json::object();
  for (std::size_t i = 0; i < report.sizes.size(); ++i) sizes[report.sizes[i].name] = result.trial.sizes[i];
  return {{"symptom", name_in(kSymptomNames, result.symptom)},
          {"sizes", sizes},
          {"values", describe_changes(result.trial)},
          {"views", describe_views(result.trial)},
          {"message", or_null(result.message)},
          {"check", result.judgement.outputs.empty() ? Json() : Json::parse(check::to_json(result.judgement))}};
}

Json json_of(const Report& report, const Finding& fault) {
  Json json = json_of(report, fault.smallest);
  json.update({{"shrunk", fault.is_shrunk},
               {"needs_nan_around", fault.needs_nan_around},
               {"needs_nan_in_free_memory", fault.needs_nan_in_free_memory},
               {"intermittent", fault.is_intermittent()},
               {"condition", or_null(fault.condition)},
               {"failing_trials", fault.failing.size()}});
  return json;
}

Json json_of(const Skipped& skipped) { return {{"trials", skipped.count}, {"first", or_null(skipped.first)}}; }

}  // namespace

std::string_view Report::verdict() const {
  return !faults.empty() ? "fault" : !shortfall.empty() ? "inconclusive" : !unstable.empty() ? "unstable" : "sound";
}

std::string to_text(const Report& report) {
  const std::string meaning =
      !report.faults.empty() ? fmt::format("Found {}.", counted(std::ssize(report.faults), "fault"))
      : !report.shortfall.empty()
          ? fmt::format("No fault was found, but {}. Allow more calls or seconds, or name sizes that it takes.",
                        report.shortfall)
      : !report.unstable.empty() ? "No fault was found, but it loses digits on some values."
                                 : "No fault was found.";
  std::string text = wrapped(fmt::format("{}: {}. {}", printable(report.name), report.verdict(), meaning), 0, 2, 100);
  for (std::size_t i = 0; i < report.faults.size(); ++i) text += text_of_fault(report, i);
  text += text_of_unstable(report);
  return text + (report.faults.empty() && report.unstable.empty() ? "" : "\n") + text_of_effort(report);
}

std::string to_json(const Report& report) {
  Json json = {{"schema", 1},
               {"verdict", report.verdict()},
               {"passed", report.passes()},
               {"faults", Json::array()},
               {"unstable", Json::array()},
               {"shortfall", or_null(report.shortfall)},
               {"seed", report.seed},
               {"calls", report.calls},
               {"seconds", report.seconds},
               {"sizes_judged", report.sizes_judged},
               {"trials", report.trials},
               {"trials_of_views", report.trials_of_views},
               {"trials_of_values", report.trials_of_values},
               {"chance_failures", report.chance_failures},
               {"declined", json_of(report.declined)},
               {"skipped", json_of(report.without_answer)},
               {"unjudged", json_of(report.unjudged)},
               {"bits_repeat", or_null(report.bits_repeat)},
               {"changed_arguments", report.written_arguments}};
  for (const Finding& fault : report.faults) json["faults"].push_back(json_of(report, fault));
  for (const Result& result : report.unstable) json["unstable"].push_back(json_of(report, result));
  return printed(json);
}

}  // namespace ulpbench::function_audit
