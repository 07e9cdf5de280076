#include "bench/timing/gpu/clock.cuh"
#include "bench/timing/gpu/contention_monitor.hpp"
#include "kernels/runtime/grid.cuh"

namespace ulpbench::bench {
namespace {

/// Longer than two time slices.
constexpr std::uint64_t kProbeLengthNs = 6'000'000;
constexpr std::chrono::milliseconds kBetweenProbes{60};
/// Reading the clock takes about a microsecond, and changing between processes takes longer than this.
constexpr std::uint64_t kShortestJumpNs = 50'000;
/// If a probe loses less than this, times change by less than they differ between runs anyway.
constexpr std::uint64_t kHarmlessNs = kProbeLengthNs / 20;
/// A median tolerates nearly half of its samples being disturbed. The probes are few, so this keeps a margin.
constexpr double kHarmlessShareOfProbes = 0.2;

/// The earliest start is kept as the maximum of its complement, so that all three can start at zero and use atomicMax.
struct ProbeResult {
  unsigned long long lost_ns;
  unsigned long long last_start;
  unsigned long long inverted_first_start;
};

__global__ void watch_the_clock(ProbeResult* result) {
  const std::uint64_t start = nanoseconds();
  std::uint64_t lost = 0;
  for (std::uint64_t before = start; before - start < kProbeLengthNs;) {
    const std::uint64_t now = nanoseconds();
    if (now - before > kShortestJumpNs) lost += now - before;
    before = now;
  }
  atomicMax(&result->lost_ns, lost);
  atomicMax(&result->last_start, start);
  atomicMax(&result->inverted_first_start, ~start);
}

}  // namespace

void ContentionMonitor::probe() {
  check(cudaDeviceSynchronize(), "running the kernel");  // Our own work is not someone else's.
  check(cudaMemset(result_.data(), 0, result_.size()), "looking for other work on the GPU");
  // With all of an SM's shared memory, a block can start only on an empty one.
  const kernels::Grid grid{dim3(kernels::multiprocessor_count()), 1, nullptr,
                           kernels::device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin)};
  grid.launch("looking for other work on the GPU", watch_the_clock, result_.data<ProbeResult>());
  const ProbeResult seen = download(result_.data<ProbeResult>());
  ++probes_;
  disturbed_probes_ += seen.lost_ns + (seen.last_start - ~seen.inverted_first_start) > kHarmlessNs ? 1 : 0;
  last_probe_ = std::chrono::steady_clock::now();
}

void ContentionMonitor::probe_if_due() {
  if (std::chrono::steady_clock::now() >= last_probe_ + kBetweenProbes) probe();
}

bool ContentionMonitor::saw_other_work() {
  constexpr int kProbesToDecide = 5;  // One stray disturbance must not mark a short problem.
  probe();
  while (disturbed_probes_ > 0 && probes_ < kProbesToDecide) probe();
  return disturbed_probes_ > kHarmlessShareOfProbes * probes_;
}

}  // namespace ulpbench::bench
