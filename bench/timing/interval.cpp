#include "bench/timing/interval.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <vector>

#include "reference/numbers/quantile.hpp"

namespace ulpbench::bench {
namespace {

/// Some of a ratio's error is the same in every turn of a run, such as where the operands lie in memory. No run can
/// measure that, so this half-width is added in quadrature. docs/method.md has the repeated recordings behind it.
constexpr double kBetweenRuns = 0.01;

std::vector<double> log_time_of_each_turn(std::span<const Timing> timings) {
  std::map<int, std::vector<double>> turns;
  for (const Timing& timing : timings) turns[timing.round].push_back(timing.time_us);
  std::vector<double> logs;
  logs.reserve(turns.size());
  for (const auto& [round, times_us] : turns) logs.push_back(std::log(quantile(times_us, 0.5, Interpolation::linear)));
  return logs;
}

/// A sixth of the turns is trimmed at each end, which takes out those that met a drop of the clock.
std::size_t trimmed_at_each_end(std::size_t turns) { return turns / 6; }

/// The values that would be trimmed are moved to the nearest that is kept.
std::vector<double> winsorised(std::vector<double> values) {
  std::vector<double> sorted = values;
  std::ranges::sort(sorted);
  const std::size_t trimmed = trimmed_at_each_end(values.size());
  for (double& value : values) value = std::clamp(value, sorted[trimmed], sorted[sorted.size() - 1 - trimmed]);
  return values;
}

double mean_of(std::span<const double> values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

/// The 97.5% point of Student's t. From 5 degrees of freedom the series is right to 0.1%.
double student_t(std::size_t freedom) {
  constexpr double kFew[] = {12.706, 4.303, 3.182, 2.776};
  const auto n = static_cast<double>(freedom);
  return freedom <= 4 ? kFew[freedom - 1] : 1.96 + (2.372 + (2.823 + 2.556 / n) / n) / n;
}

}  // namespace

double typical_time_us(std::span<const Timing> timings) {
  std::vector<double> logs = log_time_of_each_turn(timings);
  std::ranges::sort(logs);
  const std::size_t trimmed = trimmed_at_each_end(logs.size());
  return std::exp(mean_of(std::span(logs).subspan(trimmed, logs.size() - 2 * trimmed)));
}

std::optional<double> interval_factor(std::span<const Timing> own, std::optional<std::span<const Timing>> peer) {
  std::vector<double> of_row = log_time_of_each_turn(own);
  std::vector<double> of_peer = peer ? log_time_of_each_turn(*peer) : std::vector<double>(of_row.size());
  const std::size_t pairs = std::min(of_row.size(), of_peer.size());
  if (pairs < 2) return std::nullopt;
  of_row.resize(pairs);
  of_peer.resize(pairs);
  std::vector<double> differences(pairs);
  std::ranges::transform(winsorised(of_peer), winsorised(of_row), differences.begin(), std::minus());
  const double mean = mean_of(differences);
  double squares = 0;
  for (const double difference : differences) squares += (difference - mean) * (difference - mean);
  const std::size_t kept = pairs - 2 * trimmed_at_each_end(pairs);
  const double standard_error = std::sqrt(squares / static_cast<double>(kept * (kept - 1)));
  return std::exp(std::hypot(student_t(kept - 1) * standard_error, kBetweenRuns));
}

}  // namespace ulpbench::bench
