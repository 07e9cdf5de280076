#include "bench/timing/gpu/autotune.hpp"

#include <algorithm>
#include <map>

#include "bench/timing/gpu/launch_graph.hpp"
#include "bench/timing/turns.hpp"

namespace ulpbench::bench {
namespace {

struct Candidate {
  std::size_t index;
  std::vector<double> sorted_times_us;

  void add(double time_us) { sorted_times_us.insert(std::ranges::upper_bound(sorted_times_us, time_us), time_us); }
  double median() const { return sorted_times_us[(sorted_times_us.size() - 1) / 2]; }
};

/// The first launch also loads the kernel.
bool can_launch(const Launch& launch, const DeviceProblem& device) try {
  launch(device, kBenchStream);
  return true;
} catch (const std::runtime_error&) {
  return false;
}

std::vector<Candidate> launchable(std::span<const Launch> candidates, const DeviceProblem& device) {
  std::vector<Candidate> remaining;
  for (std::size_t index = 0; index < candidates.size(); ++index) {
    if (can_launch(candidates[index], device)) remaining.push_back({index});
  }
  return remaining;
}

/// Times each remaining candidate once a round, and then drops those whose median is clearly above the best, by more
/// than the timer's `noise_us` too. Returns the rest, the best median first.
std::vector<Candidate> rank(std::vector<Candidate> remaining, int max_rounds, double noise_us,
                            const std::function<double(std::size_t index)>& time_us_of) {
  constexpr int kMinRounds = 3;
  constexpr double kBudgetUs = 150e3;
  double spent_us = 0;
  for (int round = 0; remaining.size() > 1 && round < (spent_us < kBudgetUs ? max_rounds : kMinRounds); ++round) {
    for (Candidate& candidate : remaining) {
      const double time_us = time_us_of(candidate.index);
      candidate.add(time_us);
      spent_us += time_us;
    }
    std::ranges::stable_sort(remaining, {}, &Candidate::median);
    const double cutoff_us = remaining[0].median() * (round == 0 ? 1.25 : 1.08) + noise_us;
    std::erase_if(remaining, [&](const Candidate& candidate) { return candidate.median() > cutoff_us; });
  }
  return remaining;
}

}  // namespace

std::size_t fastest_cold(std::span<const Launch> candidates, const DeviceProblem& device, Stopwatch& stopwatch) {
  constexpr int kMaxRounds = 9;
  constexpr double kNoiseUs = 1;
  bool gated = true;
  const auto ranked = rank(launchable(candidates, device), kMaxRounds, kNoiseUs, [&](std::size_t index) {
    return stopwatch.time(kBenchStream, [&] { candidates[index](device, kBenchStream); }, gated).time_us;
  });
  return ranked.empty() ? 0 : ranked.front().index;
}

std::size_t fastest_sustained(std::span<const Launch> candidates, std::span<const DeviceProblem> copies,
                              Stopwatch& stopwatch, SustainedSampler& sampler, ContentionMonitor& monitor) {
  constexpr int kMaxRounds = 5;
  constexpr std::size_t kMostFinalists = 3;
  constexpr double kFinalistsWithin = 1.035;
  constexpr double kTurnUs = 2e3;
  std::vector<Candidate> remaining = launchable(candidates, copies[0]);
  std::map<std::size_t, LaunchGraph> graphs;  // All are captured first, so that the GPU never idles.
  for (const Candidate& candidate : remaining)
    graphs.try_emplace(candidate.index, candidates[candidate.index], copies, stopwatch);
  remaining = rank(std::move(remaining), kMaxRounds, 0,
                   [&](std::size_t index) { return graphs.at(index).time(0, kTurnUs).time_us; });
  if (remaining.size() < 2) return remaining.empty() ? 0 : remaining.front().index;  // A lone one was never timed.

  // Short turns share one clock. At the power limit each candidate finds its own, so the close ones are timed there
  // too.
  const double cutoff_us = remaining.front().median() * kFinalistsWithin;
  std::erase_if(remaining, [&](const Candidate& candidate) { return candidate.median() > cutoff_us; });
  remaining.resize(std::min(remaining.size(), kMostFinalists));
  if (remaining.size() == 1) return remaining.front().index;
  for (Candidate& finalist : remaining) {
    finalist.sorted_times_us.clear();
    for (int i = 0; i < kSamplesInALongTurn; ++i)
      finalist.add(sampler.sample(graphs.at(finalist.index), monitor).time_us);
    if (&finalist == &remaining.front() && sampler.had_full_clock()) return finalist.index;
  }
  return std::ranges::min_element(remaining, {}, &Candidate::median)->index;
}

}  // namespace ulpbench::bench
