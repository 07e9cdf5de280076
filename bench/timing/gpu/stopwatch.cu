#include <algorithm>
#include <chrono>
#include <cstdint>
#include <thread>

#include "bench/timing/gpu/clock.cuh"
#include "bench/timing/gpu/stopwatch.hpp"

namespace ulpbench::bench {
namespace {

constexpr std::size_t kCachesPerFlush = 4;
constexpr std::uint64_t kGateTimeoutNs = 200'000'000;
constexpr double kLongestRestUs = 50e3;
constexpr std::uint64_t kProbeNs = 20'000;

/// The buffer holds zeros, so nothing is written. The compiler cannot know that, and keeps the loads.
__global__ void flush_l2(uint4* buffer, std::size_t count) {
  unsigned seen = 0;
  for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    const uint4 value = __ldcg(buffer + i);
    seen |= value.x | value.y | value.z | value.w;
  }
  if (seen != 0) buffer->x = 0;
}

__global__ void wait_at_gate(Gate::Flags* flags) {
  const std::uint64_t start = nanoseconds();
  while (flags->open == 0 && nanoseconds() - start < kGateTimeoutNs) continue;
  flags->timed_out = flags->open == 0;
}

/// The timer may tick only once a microsecond, so the count starts and ends just after a tick.
__global__ void probe_sm_clock(double* mhz) {
  const std::uint64_t before = nanoseconds();
  std::uint64_t start = before;
  while (start == before) start = nanoseconds();
  const long long first_cycle = clock64();
  std::uint64_t end = start;
  while (end - start < kProbeNs) end = nanoseconds();
  *mhz = 1e3 * static_cast<double>(clock64() - first_cycle) / static_cast<double>(end - start);
}

}  // namespace

CacheFlush::CacheFlush() : buffer_(kCachesPerFlush * kernels::device_attribute(cudaDevAttrL2CacheSize)) {}

void CacheFlush::queue(kernels::Stream stream) const {
  flush_l2<<<4 * kernels::multiprocessor_count(), 512, 0, stream>>>(buffer_.data<uint4>(),
                                                                    buffer_.size() / sizeof(uint4));
  check(cudaGetLastError(), "flushing L2");
}

Gate::Gate() {
  void* flags = nullptr;  // With unified addressing the GPU uses the same pointer.
  check(cudaHostAlloc(&flags, sizeof(Flags), cudaHostAllocMapped), "allocating the gate");
  flags_.reset(static_cast<Flags*>(flags));
}

void Gate::close(kernels::Stream stream) {
  flags_->open = 0;
  flags_->timed_out = 0;
  wait_at_gate<<<1, 1, 0, stream>>>(flags_.get());
  check(cudaGetLastError(), "closing the gate");
}

void Gate::open() { flags_->open = 1; }

bool Gate::timed_out() const { return flags_->timed_out != 0; }

void ClockProbe::queue(kernels::Stream stream) const {
  probe_sm_clock<<<1, 1, 0, stream>>>(mhz_.data<double>());
  check(cudaGetLastError(), "reading the SM clock");
}

Stopwatch::Event Stopwatch::make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event), "creating an event");
  return {event, cudaEventDestroy};
}

Stopwatch::Stopwatch() {
  time_once(kBenchStream, [] {}, false);  // Loads the kernels that follow the gate.
}

Timing Stopwatch::time(kernels::Stream stream, const std::function<void()>& launch, bool& gated) {
  const Timing timing = time_once(stream, launch, gated);
  if (gated && gate_.timed_out()) gated = false;
  // The GPU rests as long as it worked. Otherwise one variant's power draw lowers the clock of the next.
  std::this_thread::sleep_for(std::chrono::duration<double, std::micro>(std::min(timing.time_us, kLongestRestUs)));
  return timing;
}

Timing Stopwatch::time_once(kernels::Stream stream, const std::function<void()>& launch, bool gated) {
  {
    const auto open = [](Gate* gate) { gate->open(); };
    const std::unique_ptr<Gate, decltype(open)> opens_even_if_launch_throws(&gate_, open);
    if (gated) gate_.close(stream);
    flush_.queue(stream);
    // Work that does not queue behind the flush, as on a stream of its own, must not start before the timer does.
    if (!gated) check(cudaStreamSynchronize(stream), "flushing L2");
    queue_between_events(stream, launch);
  }
  return read(stream);
}

Timing Stopwatch::time_as_queued(const std::function<void()>& queue) {
  queue_between_events(kBenchStream, queue);
  return read(kBenchStream);
}

void Stopwatch::queue_between_events(kernels::Stream stream, const std::function<void()>& launch) {
  check(cudaEventRecord(start_.get(), stream), "starting the timer");
  launch();
  check(cudaEventRecord(stop_.get(), stream), "running the kernel");
  clock_.queue(stream);
}

Timing Stopwatch::read(kernels::Stream stream) const {
  check(cudaStreamSynchronize(stream), "running the kernel");
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start_.get(), stop_.get()), "reading the timer");
  return {.time_us = 1e3 * milliseconds, .sm_clock_mhz = clock_.read_mhz()};
}

}  // namespace ulpbench::bench
