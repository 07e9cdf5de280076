#include "bench/timing/gpu/launch_graph.hpp"

#include <algorithm>
#include <cmath>

#include "bench/problem/user_kernel.hpp"
#include "bench/timing/gpu/rotating_operands.hpp"

namespace ulpbench::bench {
namespace {

/// If one launch on each copy takes longer than this, the kernel is not limited by memory, and some copies are left
/// out.
constexpr double kLongestGraphUs = 20e3;
/// An empty problem may launch nothing.
constexpr double kShortestLaunchUs = 1;

using Graph = std::unique_ptr<CUgraph_st, cudaError_t (*)(cudaGraph_t)>;

/// The number of launches in a graph: a multiple of the copies, unless that would take too long.
int launches_for(double launch_us, double copies, double shortest_us = kShortestGraphUs) {
  const double rounds = std::ceil(shortest_us / (launch_us * copies));
  return static_cast<int>(std::min(rounds * copies, std::ceil(kLongestGraphUs / launch_us)));
}

/// The legacy stream cannot be captured. This stream is ordered with it, so a launch that ignores its stream for the
/// legacy one spoils the capture, instead of running untimed.
Graph capture(const Launch& launch, std::span<const DeviceProblem> copies, int launches) {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreate(&stream), "creating a stream");
  const std::unique_ptr<CUstream_st, cudaError_t (*)(cudaStream_t)> owned_stream(stream, cudaStreamDestroy);
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "starting a graph");
  std::string trouble;
  try {
    for (int i = 0; i < launches; ++i) launch(copies[i % copies.size()], stream);
  } catch (const std::exception& error) {
    trouble = error.what();
  }
  cudaGraph_t captured = nullptr;
  const cudaError_t status = cudaStreamEndCapture(stream, &captured);
  Graph graph(captured, cudaGraphDestroy);
  if (trouble.empty() && status == cudaSuccess) return graph;
  cudaGetLastError();
  throw NotCapturable("sustained timing cannot capture it in a CUDA graph: " +
                      (trouble.empty() ? cudaGetErrorString(status) : trouble));
}

}  // namespace

LaunchGraph::LaunchGraph(const Launch& launch, std::span<const DeviceProblem> copies, Stopwatch& stopwatch,
                         double shortest_us)
    : stopwatch_(stopwatch),
      launch_us_(std::max(stopwatch.time_as_queued(kBenchStream, [&] { launch(copies[0], kBenchStream); }).time_us,
                          kShortestLaunchUs)),
      launches_(launches_for(launch_us_, static_cast<double>(copies.size()), shortest_us)) {
  const Graph graph = capture(launch, copies, launches_);
  std::size_t nodes = 0;
  check(cudaGraphGetNodes(graph.get(), nullptr, &nodes), "reading a graph");
  if (nodes == 0 && copies[0].result.size > 0) {
    throw NotCapturable("sustained timing cannot capture it in a CUDA graph: it queues nothing on the given stream");
  }
  cudaGraphExec_t ready = nullptr;
  check(cudaGraphInstantiate(&ready, graph.get()), "preparing a graph");
  replay_ = [owned = std::shared_ptr<CUgraphExec_st>(ready, cudaGraphExecDestroy)] {
    check(cudaGraphLaunch(owned.get(), kBenchStream), "launching a graph");
  };
}

LaunchGraph::LaunchGraph(Call& call, double argument_bytes, Stopwatch& stopwatch)
    : stopwatch_(stopwatch), stream_(call.stream()), replay_([&call] { call.replay(); }) {
  bool gated = true;
  launch_us_ = std::max(time_call(stopwatch, call, gated).time_us, kShortestLaunchUs);
  call.release_result();
  if (!gated)
    throw Unsupported("sustained timing cannot capture it in a CUDA graph: it waits for the GPU; time it cold");
  const int copies = copies_to_rotate(argument_bytes);
  launches_ = launches_for(launch_us_, copies);
  call.capture(std::min(copies, launches_), launches_);
}

Timing LaunchGraph::time(double lead_in_us, double timed_us) {
  const auto queue = [&](double for_us) {
    const double graphs = std::max(std::round(for_us / (launch_us_ * launches_)), 1.0);
    for (int i = 0; i < graphs; ++i) replay_();
    return graphs * launches_;
  };
  queue(lead_in_us);  // It also lets the host get ahead of the GPU.
  double launches = 0;
  Timing timing = stopwatch_.time_as_queued(stream_, [&] { launches = queue(timed_us); });
  timing.time_us /= launches;
  launch_us_ = std::max(timing.time_us, kShortestLaunchUs);
  return timing;
}

}  // namespace ulpbench::bench
