#include "bench/timing/turns.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "bench/timing/fixtures.hpp"
#include "bench/timing/interval.hpp"

namespace ulpbench::bench {
namespace {

/// A row takes no further turn once its turns have lasted so long. That is about five sustained ones.
constexpr std::chrono::duration<double> kTimeForARow{1.5};
/// With fewer, a lucky agreement would too often end the rounds.
constexpr int kFewestTurns = 3;

/// Times at a settled clock agree within this.
constexpr double kSteadySpread = 1.02;
constexpr int kMostExtraSamples = 15;
/// A slower launch averages over changes of the clock by itself.
constexpr double kLongestLaunchToRepeatUs = 30e3;

using Samples = std::vector<Timing>;

bool is_steady(const Samples& samples) {
  const auto [fastest, slowest] = std::ranges::minmax(samples, {}, &Timing::time_us);
  return slowest.time_us <= kSteadySpread * fastest.time_us || fastest.time_us > kLongestLaunchToRepeatUs;
}

/// The first `count` samples in a row that agree, or else the last. Fewer if the row gave up.
Samples take_turn(const RowSampler& sampler, int count) {
  Samples latest;
  for (int taken = 0; taken < count + kMostExtraSamples; ++taken) {
    const std::optional<Timing> timing = sampler.sample();
    if (!timing) break;
    if (std::ssize(latest) == count) latest.erase(latest.begin());
    latest.push_back(*timing);
    if (std::ssize(latest) == count && is_steady(latest)) break;
  }
  return latest;
}

struct Progress {
  std::chrono::duration<double> spent{};
  bool gave_up = false;
};

/// How many samples each row takes in the next round.
std::vector<int> next_round(std::span<const RowSampler> samplers, std::span<const Samples> timings,
                            std::span<const Progress> progress, int turn_length) {
  std::vector<int> counts(samplers.size());
  for (std::size_t row = 0; row < samplers.size(); ++row) {
    const int missing = samplers[row].samples - static_cast<int>(timings[row].size());
    if (!progress[row].gave_up) counts[row] = std::clamp(missing, 0, turn_length);
  }
  const auto can_go_on = [&](std::size_t row) {
    return !timings[row].empty() && !progress[row].gave_up && progress[row].spent < kTimeForARow;
  };
  for (std::size_t row = 0; row < samplers.size(); ++row) {
    const std::optional<std::size_t> peer = samplers[row].peer;
    if (!peer || !can_go_on(row) || timings[*peer].empty() || progress[*peer].gave_up) continue;
    if (progress[*peer].spent > 2 * kTimeForARow) continue;  // A slow peer must not hold up a quick row for long.
    if (interval_factor(timings[row], timings[*peer]).value_or(INFINITY) <= kWantedInterval) continue;
    counts[row] = counts[*peer] = turn_length;
  }
  return counts;
}

}  // namespace

int samples_for(const Timing& first_timing, TimingMode timing) {
  constexpr double kTimeForSamplesUs = 350e3;
  const double most = timing == TimingMode::cold ? 31 : kFewestTurns * kSamplesInALongTurn;
  const int turn_length = timing == TimingMode::cold ? 1 : kSamplesInALongTurn;
  const auto samples = static_cast<int>(std::clamp(kTimeForSamplesUs / first_timing.time_us, 3.0, most));
  return (samples + turn_length - 1) / turn_length * turn_length;
}

std::vector<std::vector<Timing>> take_turns(std::span<const RowSampler> samplers, TimingMode timing) {
  std::vector<Samples> timings(samplers.size());
  std::vector<Progress> progress(samplers.size());
  const int turn_length = timing == TimingMode::cold ? 1 : kSamplesInALongTurn;
  for (int round = 0;; ++round) {
    const std::vector<int> counts = next_round(samplers, timings, progress, turn_length);
    std::vector<std::function<double()>> turns;
    for (std::size_t row = 0; row < samplers.size(); ++row) {
      if (counts[row] == 0) continue;
      turns.emplace_back([&, row] {
        const auto start = std::chrono::steady_clock::now();
        Samples turn = take_turn(samplers[row], counts[row]);
        progress[row].spent += std::chrono::steady_clock::now() - start;
        progress[row].gave_up = std::ssize(turn) < counts[row];
        for (Timing& sample : turn) sample.round = round;
        timings[row].insert(timings[row].end(), turn.begin(), turn.end());
        return turn.empty() ? 0 : turn.back().time_us;
      });
    }
    if (turns.empty()) return timings;
    run_in_random_order(turns);
  }
}

}  // namespace ulpbench::bench
