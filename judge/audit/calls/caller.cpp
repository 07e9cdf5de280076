#include "judge/audit/calls/caller.hpp"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "judge/verdict/wording.hpp"
#include "reference/numbers/broadcast.hpp"
#include "reference/text/text.hpp"

namespace ulpbench::audit {
namespace {

constexpr double kSecondsBetweenProgress = 0.2;
/// A compiler's error can fill pages.
constexpr std::size_t kLongestMessage = 300;

std::string one_line(const std::string& message) {
  if (message.size() <= kLongestMessage) return printable(message);
  std::size_t end = kLongestMessage;
  while (end > 0 && (static_cast<unsigned char>(message[end]) & 0xc0U) == 0x80U) --end;  // inside a UTF-8 character
  return printable(message.substr(0, end)) + "...";
}

}  // namespace

std::string describe(const Progress& progress) {
  return fmt::format("{} calls, {}: {}", progress.calls, counted(progress.faults, "fault"), progress.stage);
}

double Caller::Limits::share_spent(std::int64_t calls_made, double seconds_taken) const {
  const double of_calls = calls ? static_cast<double>(calls_made) / static_cast<double>(*calls) : 0;
  return std::max(seconds ? seconds_taken / *seconds : 0, of_calls);
}

Caller::Limits checked(Caller::Limits limits, double default_seconds, bool flags) {
  const std::string_view dashes = flags ? "--" : "";
  if (limits.calls && *limits.calls < 1) {
    throw std::invalid_argument(fmt::format("{}calls is {}, and must be positive", dashes, *limits.calls));
  }
  if (limits.seconds && (!std::isfinite(*limits.seconds) || *limits.seconds <= 0)) {
    throw std::invalid_argument(fmt::format("{}seconds is {}, and must be a positive number", dashes, *limits.seconds));
  }
  if (!limits.calls && !limits.seconds) limits.seconds = default_seconds;
  return limits;
}

Caller::Caller(Kernel& kernel, const Form& form, DType type, Limits limits, Callbacks callbacks)
    : kernel_(kernel),
      form_(form),
      type_(type),
      interface_(kernel.interface()),
      limits_(limits),
      callbacks_(std::move(callbacks)) {}

double Caller::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

Outcome Caller::call(const Setting& setting, std::span<const Array> operands) {
  const double now = seconds();
  const double spent = limits_.share_spent(calls(), now);
  if (spent >= 1 || (callbacks_.should_stop && callbacks_.should_stop())) throw Ended();
  if (callbacks_.progress && (calls() == 0 || now - progress_.seconds >= kSecondsBetweenProgress)) {
    progress_.seconds = now;
    progress_.done = spent;
    callbacks_.progress(progress_);
  }

  ++progress_.calls;
  Outcome outcome = kernel_.call(operands);
  if (outcome.status == Outcome::Status::crashed) throw Crash(one_line(outcome.message), setting);
  if (outcome.status == Outcome::Status::done) {
    result_type_ = outcome.result.dtype();
  } else if (refusals_++ == 0) {
    const std::string views = describe_views(form_, setting);
    first_refusal_ = form_.text_of(setting.extents) + (views.empty() ? "" : ", where " + views) +
                     (outcome.message.empty() ? "" : ": " + one_line(outcome.message));
  }
  return outcome;
}

std::string Caller::describe_refusals() const {
  return fmt::format("{} declined all {} calls with {} operands. The first was {}", interface_.name, refusals_,
                     name_of(type_), first_refusal_);
}

bool Caller::has_right_shape(const Setting& setting, const Tensor& result) const {
  return without_ones(result.shape()) == without_ones(form_.result_shape(setting.extents));
}

}  // namespace ulpbench::audit
