// Takes sustained samples. A busy card lowers its clock until it keeps to its power limit, and a sample must find it in
// that state.
#pragma once

#include <chrono>

#include "bench/timing/gpu/launch_graph.hpp"

namespace ulpbench::bench {

/// All rows on a card share one, since it tracks what the card ran last.
class SustainedSampler {
 public:
  /// Whether a sample has only just ended, so that the clock is still settled.
  bool is_warm() const;
  /// After a break, or another graph, it first runs until the clock has settled.
  Timing sample(LaunchGraph& graph);
  /// See PreparedKernel::measure_joules.
  static Figure measure_joules(LaunchGraph& graph, int samples);

 private:
  std::chrono::steady_clock::time_point warm_until_{};
  const LaunchGraph* last_graph_ = nullptr;
};

}  // namespace ulpbench::bench
