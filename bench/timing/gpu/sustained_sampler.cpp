#include "bench/timing/gpu/sustained_sampler.hpp"

#include <algorithm>

#include "bench/timing/gpu/power.hpp"

namespace ulpbench::bench {
namespace {

/// On an H100 the clock needs about 0.1 s to follow a change of kernel, and a card that was idle runs faster for longer
/// still. With turns of 30 ms, a row is timed at the clock of the row before it, and a ratio can be off by a quarter.
constexpr double kSettleAfterOtherRowUs = 130e3;
constexpr double kSettleAfterBreakUs = 300e3;
/// A card that keeps its full clock for so long is not at its power limit, and has nothing to settle.
constexpr double kFullClockUs = 80e3;
constexpr double kSampleUs = 15e3;
/// A longer pause lets the card cool. Hashing a result is shorter; a probe for other work, or checking a result, is
/// not.
constexpr std::chrono::milliseconds kLongestBreak{5};

constexpr double kEnergyUsPerSample = 50e3;
constexpr int kFewestSamplesForEnergy = 20;
constexpr int kMostSamplesForEnergy = 100;

void settle(LaunchGraph& graph, double for_us) {
  const double full_mhz = 0.99 * kernels::device_attribute(cudaDevAttrClockRate) / 1e3;
  if (graph.time(0, kFullClockUs).sm_clock_mhz < full_mhz) graph.time(0, for_us - kFullClockUs);
}

}  // namespace

bool SustainedSampler::is_warm() const { return std::chrono::steady_clock::now() < warm_until_; }

Timing SustainedSampler::sample(LaunchGraph& graph) {
  if (!is_warm()) {
    settle(graph, kSettleAfterBreakUs);
  } else if (&graph != last_graph_) {
    settle(graph, kSettleAfterOtherRowUs);
  }
  const Timing timing = graph.time(0, kSampleUs);
  last_graph_ = &graph;
  warm_until_ = std::chrono::steady_clock::now() + kLongestBreak;
  return timing;
}

Figure SustainedSampler::measure_joules(LaunchGraph& graph, int samples) {
  if (samples < kFewestSamplesForEnergy) return std::nullopt;
  const double length_us = kEnergyUsPerSample * std::min(samples, kMostSamplesForEnergy);
  Timing timing;
  const Figure watts = watts_during([&] { timing = graph.time(kSettleAfterBreakUs, length_us - kSettleAfterBreakUs); });
  return watts ? Figure(*watts * timing.time_us * 1e-6) : std::nullopt;
}

}  // namespace ulpbench::bench
