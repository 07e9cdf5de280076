#include "judge/function_audit/trial_runner.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace ulpbench::function_audit {
namespace {

constexpr double kDefaultSeconds = 60;
/// The audit gives up after this many trials in a row that were declined or had no true answer.
constexpr int kMostRefusalsInRow = 200;

}  // namespace

TrialRunner::TrialRunner(Subject& subject, const Options& options,
                         const std::function<void(const audit::Progress&)>& progress, Draws draws, Report& report)
    : subject_(subject),
      limits_(audit::checked(options.limits, kDefaultSeconds)),
      progress_(progress),
      draws_(draws),
      report_(report),
      examiner_(options.declares_format) {
  if (limits_.calls) subject.limit_calls(*limits_.calls);
}

Result TrialRunner::attempt(Trial trial, bool repeat) {
  check_limits();
  trial.is_tiny = draws_.sizes.is_tiny(trial.sizes);
  trial.seen_sizes = draws_.sizes.seen_before(trial.sizes);
  Result result{trial, Symptom::no_answer};
  try {
    if (!trial.sample) draw_sample(trial);
    result = examiner_.examine(trial, repeat);
  } catch (const NoAnswer& error) {
    result.message = error.what();
  }
  count(result);
  if (result.symptom == Symptom::crash) {
    report_.faults.push_back({result});
    throw audit::Ended();
  }
  return result;
}

/// Drops the changes and views that the new arguments cannot take.
void TrialRunner::draw_sample(Trial& trial) {
  trial.sample = subject_.make(trial.sizes, static_cast<std::uint32_t>(draws_.random.bits()));
  draws_.changes.learn_from(*trial.sample);
  const std::vector<Argument>& arguments = trial.sample->arguments();
  std::erase_if(trial.changes, [&](const auto& change) {
    const auto argument = std::ranges::find(arguments, change.first, &Argument::name);
    return argument == arguments.end() || !draws_.changes.allows(*argument, change.second);
  });
  std::erase_if(trial.views, [&](const auto& view) {
    const auto argument = std::ranges::find(arguments, view.first, &Argument::name);
    return argument == arguments.end() || argument->strides.empty();
  });
}

Result TrialRunner::attempt_at(const Shape& sizes, Trial like) {
  like.sizes = sizes;
  like.sample = nullptr;
  return attempt(std::move(like));
}

double TrialRunner::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

void TrialRunner::check_limits() {
  audit::Progress now{stage_, subject_.calls(), seconds(), static_cast<int>(report_.faults.size())};
  now.done = limits_.share_spent(now.calls, now.seconds);
  if (now.done >= 1 || refusals_in_row_ >= kMostRefusalsInRow) throw audit::Ended();
  progress_(now);
}

void TrialRunner::count(const Result& result) {
  const Trial& trial = result.trial;
  refusals_in_row_ = result.is_refusal() ? refusals_in_row_ + 1 : 0;
  const bool has_own_values = trial.changes.empty();
  if (result.symptom == Symptom::none || result.failed()) {
    ++report_.trials;
    report_.trials_of_views += !trial.views.empty();
    report_.trials_of_values += !has_own_values;
    report_.trials_of_empty_arrays += result.is_empty;
    if (has_own_values) draws_.sizes.note_judged(trial.sizes);
    if (!result.is_fault() && trial.nan_around && trial.nan_in_free_memory) passing_.push_back(facts_of(trial));
    return;
  }
  if (result.symptom == Symptom::unjudged && !has_own_values) return;  // The audit's own change is to blame.
  Skipped& skipped = result.symptom == Symptom::declined    ? report_.declined
                     : result.symptom == Symptom::no_answer ? report_.without_answer
                                                            : report_.unjudged;
  if (skipped.count++ > 0) return;
  std::vector<std::string> parts = describe_views(trial);
  if (trial.sample) std::ranges::copy(describe_changes(trial), std::back_inserter(parts));
  if (!trial.sizes.empty()) parts.insert(parts.begin(), describe_sizes(report_.sizes, trial.sizes));
  skipped.first = fmt::format("{}{}{}", fmt::join(parts, ", "), parts.empty() ? "" : ": ",
                              result.message.empty() ? check::one_line(result.judgement) : result.message);
}

void TrialRunner::finish() {
  if (subject_.calls() == 0 && report_.without_answer.count > 0) {
    throw std::invalid_argument(
        fmt::format("no sizes gave a true answer. The first: {}", report_.without_answer.first));
  }
  report_.calls = subject_.calls();
  report_.seconds = seconds();
  report_.bits_repeat = examiner_.bits_repeat();
  report_.written_arguments.assign(examiner_.written_arguments().begin(), examiner_.written_arguments().end());
}

}  // namespace ulpbench::function_audit
