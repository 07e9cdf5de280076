#include "bench/timing/gpu/sustained_sampler.hpp"

#include <algorithm>
#include <thread>

#include "bench/timing/gpu/power.hpp"
#include "bench/timing/turns.hpp"

namespace ulpbench::bench {
namespace {

/// The clock needs so long to follow a change of kernel. With turns of 30 ms, a row is timed at the clock of the row
/// before it, and a ratio can be off by a quarter.
constexpr double kSettleUs = 110e3;
/// A card that leaves its full clock first falls too far, and needs so much longer.
constexpr double kRecoverUs = 150e3;
constexpr double kSampleUs = 8e3;
constexpr double kTurnUs = kSamplesInALongTurn * kSampleUs;

/// The hottest kernels wake the slow control soonest.
constexpr double kLongestBurstUs = 600e3;
constexpr std::chrono::milliseconds kRest{250};
/// A longer pause lets the card cool. Hashing a result is shorter; checking one is not.
constexpr std::chrono::milliseconds kLongestBreak{5};
/// A turn of slower launches cannot fit in a burst, so it is not broken up.
constexpr double kLongestLaunchInABurstUs = 30e3;

constexpr double kEnergyUsPerSample = 50e3;
constexpr int kFewestSamplesForEnergy = 20;
constexpr int kMostSamplesForEnergy = 100;

}  // namespace

bool SustainedSampler::must_rest_before(const LaunchGraph& graph) const {
  const Clock::time_point now = Clock::now();
  if (now - last_end_ > kLongestBreak) return true;
  const double left_us = kLongestBurstUs - std::chrono::duration<double, std::micro>(now - burst_start_).count();
  if (&graph == last_graph_) return left_us < kSampleUs && last_launch_us_ <= kLongestLaunchInABurstUs;
  return left_us < kSettleUs + (had_full_clock_ ? kRecoverUs : 0) + kTurnUs;
}

void SustainedSampler::settle(LaunchGraph& graph) const {
  if (graph.time(0, kSettleUs).sm_clock_mhz < full_mhz_ && had_full_clock_) graph.time(0, kRecoverUs);
}

Timing SustainedSampler::sample(LaunchGraph& graph, ContentionMonitor& monitor) {
  if (must_rest_before(graph)) {
    monitor.probe_if_due();
    std::this_thread::sleep_for(kRest);
    burst_start_ = Clock::now();
    last_graph_ = nullptr;
    had_full_clock_ = true;
  }
  if (&graph != last_graph_) settle(graph);
  const Timing timing = graph.time(0, kSampleUs);
  last_end_ = Clock::now();
  last_graph_ = &graph;
  last_launch_us_ = timing.time_us;
  had_full_clock_ = timing.sm_clock_mhz >= full_mhz_;
  return timing;
}

Figure SustainedSampler::measure_joules(LaunchGraph& graph, int samples) {
  if (samples < kFewestSamplesForEnergy) return std::nullopt;
  const double length_us = kEnergyUsPerSample * std::min(samples, kMostSamplesForEnergy);
  constexpr double kLeadInUs = kSettleUs + kRecoverUs;
  Timing timing;
  const Figure watts = watts_during([&] { timing = graph.time(kLeadInUs, length_us - kLeadInUs); });
  return watts ? Figure(*watts * timing.time_us * 1e-6) : std::nullopt;
}

}  // namespace ulpbench::bench
