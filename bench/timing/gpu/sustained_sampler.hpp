// Takes sustained samples. A busy card lowers its clock until it keeps to its power limit, and a sample must find it in
// that state.
//
// An H100 has two controls. A quick one finds the kernel's clock within a quarter of a second. A slow one watches the
// last second, so after about 0.7 s of work it drops the clock by up to a quarter, and then swings once a second for
// many seconds. Samples are therefore taken in bursts that end before that, with rests between them.
#pragma once

#include <chrono>

#include "bench/timing/gpu/contention_monitor.hpp"
#include "bench/timing/gpu/launch_graph.hpp"

namespace ulpbench::bench {

/// All rows on a card share one, since it tracks what the card ran last.
class SustainedSampler {
 public:
  /// After a rest, or another graph, it first runs until the clock has settled. The monitor probes during rests.
  Timing sample(LaunchGraph& graph, ContentionMonitor& monitor);
  /// In the latest sample.
  bool had_full_clock() const { return had_full_clock_; }
  /// See PreparedKernel::measure_joules.
  static Figure measure_joules(LaunchGraph& graph, int samples);

 private:
  using Clock = std::chrono::steady_clock;

  bool must_rest_before(const LaunchGraph& graph) const;
  void settle(LaunchGraph& graph) const;

  double full_mhz_ = 0.99 * kernels::device_attribute(cudaDevAttrClockRate) / 1e3;
  Clock::time_point burst_start_{};
  Clock::time_point last_end_{};
  const LaunchGraph* last_graph_ = nullptr;
  double last_launch_us_ = 0;
  bool had_full_clock_ = true;
};

}  // namespace ulpbench::bench
