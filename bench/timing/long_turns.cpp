// Sustained timing: turns of several samples, which wait for the clock to settle.
#include <algorithm>
#include <iterator>
#include <numeric>
#include <random>

#include "bench/timing/turns.hpp"

namespace ulpbench::bench {
namespace {

/// A card at its power limit now and then drops its clock by up to a quarter, stays there for about 0.1 s, and
/// recovers over a few tenths of a second more. Settled times and clocks agree within this.
constexpr double kSteadySpread = 1.02;
/// Enough samples for such a drop to pass.
constexpr int kMostExtraSamples = 30;
/// A slower launch averages over a drop by itself, so its turn is never extended.
constexpr double kLongestLaunchToRepeatUs = 30e3;

using Timings = std::vector<Timing>;

double median_of(Timings samples, double Timing::* field) {
  std::ranges::sort(samples, {}, field);
  return samples.empty() ? 0 : samples[samples.size() / 2].*field;
}

double clock_of(const Timings& samples) { return median_of(samples, &Timing::sm_clock_mhz); }
double time_of(const Timings& samples) { return median_of(samples, &Timing::time_us); }

bool is_steady(const Timings& samples) {
  const auto [fastest, slowest] = std::ranges::minmax(samples, {}, &Timing::time_us);
  return slowest.time_us <= kSteadySpread * fastest.time_us;
}

/// Samples until the last `count` agree and their clock is at least `wanted_mhz`, or until the limit, and returns those
/// last ones. They are fewer if the row stopped giving samples.
Timings take_turn(const RowSampler& sampler, int count, double wanted_mhz) {
  Timings latest;
  for (int taken = 0; count > 0 && taken < count + kMostExtraSamples; ++taken) {
    const std::optional<Timing> timing = sampler.sample();
    if (!timing) break;
    if (std::ssize(latest) == count) latest.erase(latest.begin());
    latest.push_back(*timing);
    if (std::ssize(latest) < count) continue;
    if (timing->time_us > kLongestLaunchToRepeatUs || (is_steady(latest) && clock_of(latest) >= wanted_mhz)) break;
  }
  return latest;
}

/// Samples at the bottom of a drop in the clock agree with each other, but their clock is below that of the other rows.
/// So rows with a low clock get another turn, the lowest first. If that turn is no faster, the kernel simply draws more
/// power: it keeps its first samples, and the repeats end.
void repeat_dropped_turns(std::span<const RowSampler> samplers, std::vector<Timings>& round) {
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < round.size(); ++row) {
    if (!round[row].empty()) rows.push_back(row);
  }
  if (rows.empty()) return;
  std::ranges::sort(rows, {}, [&](std::size_t row) { return clock_of(round[row]); });
  const double wanted_mhz = clock_of(round[rows.back()]) / (kSteadySpread * kSteadySpread);
  for (const std::size_t row : rows) {
    if (clock_of(round[row]) >= wanted_mhz) return;
    Timings again = take_turn(samplers[row], static_cast<int>(round[row].size()), wanted_mhz);
    if (again.size() < round[row].size() || kSteadySpread * time_of(again) > time_of(round[row])) return;
    round[row] = std::move(again);
  }
}

}  // namespace

std::vector<std::vector<Timing>> take_long_turns(std::span<const RowSampler> samplers) {
  std::vector<Timings> timings(samplers.size());
  std::vector<std::size_t> order(samplers.size());
  std::iota(order.begin(), order.end(), 0);
  std::mt19937 random(std::random_device{}());
  const int most = samplers.empty() ? 0 : std::ranges::max_element(samplers, {}, &RowSampler::repetitions)->repetitions;
  for (int done = 0; done < most; done += kSamplesInALongTurn) {
    std::ranges::shuffle(order, random);
    std::vector<Timings> round(samplers.size());
    for (const std::size_t row : order) {
      round[row] = take_turn(samplers[row], std::min(kSamplesInALongTurn, samplers[row].repetitions - done), 0);
    }
    // With three rounds or more, the median ignores one round that fell into a drop.
    if (most <= 2 * kSamplesInALongTurn) repeat_dropped_turns(samplers, round);
    for (const std::size_t row : order) std::ranges::copy(round[row], std::back_inserter(timings[row]));
  }
  return timings;
}

}  // namespace ulpbench::bench
