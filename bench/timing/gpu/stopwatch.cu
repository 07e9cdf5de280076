#include <cuda.h>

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

/// Of the work on this device between the last flush and the clock probe. Nothing if there was none.
std::optional<double> span_us(const std::vector<Activity>& activities) {
  int device = 0;
  check(cudaGetDevice(&device), "finding the current GPU");
  const auto is_kernel = [](const Activity& activity, const char* name) {
    return activity.kernel.find("8ulpbench5bench") != std::string::npos &&
           activity.kernel.find(name) != std::string::npos;
  };
  std::uint64_t flush_ns = 0;
  std::uint64_t probe_ns = 0;
  for (const Activity& activity : activities) {
    if (is_kernel(activity, "flush_l2")) flush_ns = std::max(flush_ns, activity.start_ns);
    if (is_kernel(activity, "probe_sm_clock")) probe_ns = std::max(probe_ns, activity.start_ns);
  }
  std::uint64_t start_ns = UINT64_MAX;
  std::uint64_t end_ns = 0;
  for (const Activity& activity : activities) {
    const bool is_timed = activity.start_ns > flush_ns && activity.start_ns < probe_ns;
    if (!is_timed || activity.device != static_cast<std::uint32_t>(device)) continue;
    start_ns = std::min(start_ns, activity.start_ns);
    end_ns = std::max(end_ns, activity.end_ns);
  }
  return flush_ns > 0 && end_ns > start_ns ? std::optional(1e-3 * static_cast<double>(end_ns - start_ns))
                                           : std::nullopt;
}

template <class Function, class... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  if (reinterpret_cast<Function*>(kernels::driver_function(name, 12050))(arguments...) != CUDA_SUCCESS) {
    check(cudaDeviceSynchronize(), "running the kernel");  // If a kernel has faulted, this names the fault.
    throw std::runtime_error(std::string("CUDA error in ") + name);
  }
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

Timing Stopwatch::time(kernels::Stream stream, const std::function<void()>& launch, bool& gated, Streams streams) {
  if (trace_) trace_->record(true);
  const std::function<void()> queue = streams == Streams::any ? [&] { on_any_stream(stream, launch); } : launch;
  Timing timing = time_once(stream, queue, gated);
  if (gated && gate_.timed_out()) timing = time_once(stream, queue, gated);  // Once may be the host's or CUPTI's doing.
  if (gated && gate_.timed_out()) gated = false;
  if (const std::optional<double> span = trace_ ? span_us(trace_->take()) : std::nullopt) {
    timing.time_us = *span;
    timing.timer = io::kCuptiTimer;
  }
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
    // Without the gate, the flush would hide the first of the host's latency.
    if (!gated) check(cudaStreamSynchronize(stream), "flushing L2");
    queue_between_events(stream, launch);
  }
  return read(stream);
}

/// Every stream of the context waits for the flush, and `stream` then waits for every stream.
void Stopwatch::on_any_stream(kernels::Stream stream, const std::function<void()>& launch) {
  CUcontext context = nullptr;
  call_driver<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent", &context);
  call_driver<decltype(cuCtxWaitEvent)>("cuCtxWaitEvent", context, start_.get());
  launch();
  call_driver<decltype(cuCtxRecordEvent)>("cuCtxRecordEvent", context, all_streams_.get());
  check(cudaStreamWaitEvent(stream, all_streams_.get()), "running the kernel");
}

Timing Stopwatch::time_as_queued(kernels::Stream stream, const std::function<void()>& queue) {
  if (trace_) trace_->record(false);
  queue_between_events(stream, queue);
  return read(stream);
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
