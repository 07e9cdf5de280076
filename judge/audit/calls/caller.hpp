// Every call of the kernel goes through here, which counts the calls and ends the audit. No other code looks at a
// clock.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <stdexcept>

#include "judge/audit/calls/setting.hpp"

namespace ulpbench::audit {

struct Progress {
  std::string_view stage;
  std::int64_t calls = 0;
  double seconds = 0;
  int faults = 0;
  double done = 0;  ///< from 0 to 1
};

/// Such as "1200 calls, 1 fault: shrinking a fault".
std::string describe(const Progress& progress);

struct Callbacks {
  /// Called a few times a second, between calls of the kernel.
  std::function<void(const Progress&)> progress = {};
  /// Asked before every call. If it says yes, the audit reports what it has found so far.
  std::function<bool()> should_stop = {};
};

/// Thrown in place of a call when the calls or the seconds are spent, or a stop was asked for.
struct Ended : std::exception {};

struct Crash : std::runtime_error {
  Crash(const std::string& message, const Setting& where) : std::runtime_error(message), setting(where) {}
  Setting setting;
};

class Caller {
 public:
  struct Limits {
    std::optional<std::int64_t> calls;
    std::optional<double> seconds;

    /// The audit ends once this reaches 1.
    double share_spent(std::int64_t calls_made, double seconds_taken) const;
  };

  Caller(Kernel& kernel, const Form& form, DType type, Limits limits = {}, Callbacks callbacks = {});

  /// The outcome is done or declined. Throws Ended or Crash.
  Outcome call(const Setting& setting, std::span<const Array> operands);
  /// Whether the result has the shape that it should, apart from axes of length 1.
  bool has_right_shape(const Setting& setting, const Tensor& result) const;

  void begin_stage(std::string_view stage) { progress_.stage = stage; }
  void count_faults(int faults) { progress_.faults = faults; }

  const Form& form() const { return form_; }
  DType type() const { return type_; }
  const Interface& interface() const { return interface_; }
  std::int64_t calls() const { return progress_.calls; }
  /// Under a limit on the time alone, the calls never run out.
  std::int64_t calls_left() const { return limits_.calls.value_or(INT64_MAX) - calls(); }
  double seconds() const;
  /// The type of the latest result.
  std::optional<DType> result_type() const { return result_type_; }
  std::int64_t refusals() const { return refusals_; }
  /// The shape of the first call that was declined, and the kernel's own words.
  const std::string& first_refusal() const { return first_refusal_; }
  /// The message for a kernel that has declined every call.
  std::string describe_refusals() const;

 private:
  Kernel& kernel_;
  const Form& form_;
  DType type_;
  Interface interface_;
  Limits limits_;
  Callbacks callbacks_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  Progress progress_;
  std::optional<DType> result_type_;
  std::int64_t refusals_ = 0;
  std::string first_refusal_;
};

/// Throws std::invalid_argument for a limit that is not positive, and names it as a flag if `flags`. With neither
/// limit, the audit takes `default_seconds`.
Caller::Limits checked(Caller::Limits limits, double default_seconds, bool flags = false);

}  // namespace ulpbench::audit
