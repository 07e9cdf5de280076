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

/// The logarithm of each turn's median time, by its round.
using Turns = std::map<int, double>;

Turns turns_of(std::span<const Timing> timings) {
  std::map<int, std::vector<double>> samples;
  for (const Timing& timing : by_usual_timer(timings)) samples[timing.round].push_back(timing.time_us);
  Turns turns;
  for (const auto& [round, times_us] : samples) turns[round] = std::log(quantile(times_us, 0.5, Interpolation::linear));
  return turns;
}

/// The turns of `own` in the rounds in which `other` had one too.
std::vector<double> paired_with(const Turns& own, const Turns& other) {
  std::vector<double> logs;
  for (const auto& [round, log_time] : own) {
    if (other.contains(round)) logs.push_back(log_time);
  }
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

double trimmed_mean_of(std::vector<double> values) {
  std::ranges::sort(values);
  const std::size_t trimmed = trimmed_at_each_end(values.size());
  return mean_of(std::span(values).subspan(trimmed, values.size() - 2 * trimmed));
}

/// The 97.5% point of Student's t. From 5 degrees of freedom the series is right to 0.1%.
double student_t(std::size_t freedom) {
  constexpr double kFew[] = {12.706, 4.303, 3.182, 2.776};
  const auto n = static_cast<double>(freedom);
  return freedom <= 4 ? kFew[freedom - 1] : 1.96 + (2.372 + (2.823 + 2.556 / n) / n) / n;
}

}  // namespace

std::vector<Timing> by_usual_timer(std::span<const Timing> timings) {
  const bool is_cupti_usual = 2 * std::ranges::count(timings, io::kCuptiTimer, &Timing::timer) >= std::ssize(timings);
  std::vector<Timing> kept(timings.begin(), timings.end());
  std::erase_if(kept, [&](const Timing& timing) { return (timing.timer == io::kCuptiTimer) != is_cupti_usual; });
  return kept;
}

double typical_time_us(std::span<const Timing> timings) {
  const Turns turns = turns_of(timings);
  return std::exp(trimmed_mean_of(paired_with(turns, turns)));
}

double widened_for_unpaired_turns(double factor, std::span<const Timing> own, std::span<const Timing> peer) {
  const Turns of_row = turns_of(own);
  const Turns of_peer = turns_of(peer);
  const double paired = trimmed_mean_of(paired_with(of_peer, of_row)) - trimmed_mean_of(paired_with(of_row, of_peer));
  return std::exp(std::hypot(std::log(factor), std::log(typical_time_us(peer) / typical_time_us(own)) - paired));
}

std::optional<double> interval_factor(std::span<const Timing> own, std::optional<std::span<const Timing>> peer) {
  const Turns own_turns = turns_of(own);
  const Turns peer_turns = peer ? turns_of(*peer) : own_turns;
  const std::vector<double> of_row = paired_with(own_turns, peer_turns);
  const std::size_t pairs = of_row.size();
  if (pairs < 2) return std::nullopt;
  const std::vector<double> of_peer = peer ? paired_with(peer_turns, own_turns) : std::vector<double>(pairs);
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
