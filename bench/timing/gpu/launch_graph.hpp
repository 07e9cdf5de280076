// Launches back to back in a CUDA graph, each on the next copy of the operands, and their time.
#pragma once

#include "bench/gpu/operation.hpp"
#include "bench/timing/gpu/stopwatch.hpp"

namespace ulpbench::bench {

/// Thrown for a launch that works on a stream, but not in a graph.
struct NotCapturable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Long enough that the few microseconds between two graphs do not count.
inline constexpr double kShortestGraphUs = 1500;

/// Nothing lies between its launches, so one may overlap the next as it would in a model. It keeps the addresses that
/// they used, the workspace's too.
class LaunchGraph {
 public:
  /// `launch` must have run before, since a kernel cannot be loaded during a capture.
  LaunchGraph(const Launch& launch, std::span<const DeviceProblem> copies, Stopwatch& stopwatch,
              double shortest_us = kShortestGraphUs);

  /// The same for a function, which its framework captures. Its arguments hold so many bytes.
  LaunchGraph(Call& call, double argument_bytes, Stopwatch& stopwatch);

  /// Runs the graph for about `lead_in_us` untimed and then for about `timed_us`, with no break and at least once for
  /// each. Returns the mean time of one launch.
  Timing time(double lead_in_us, double timed_us);

 private:
  Stopwatch& stopwatch_;
  double launch_us_;  ///< as last measured
  int launches_;
  kernels::Stream stream_ = kBenchStream;
  std::function<void()> replay_;
};

}  // namespace ulpbench::bench
