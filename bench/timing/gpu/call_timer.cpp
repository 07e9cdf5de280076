// The stopwatch for functions of the caller's.
#include "bench/problem/user_kernel.hpp"
#include "bench/timing/gpu/contention_monitor.hpp"
#include "bench/timing/gpu/stopwatch.hpp"
#include "bench/timing/gpu/sustained_sampler.hpp"
#include "launch/gpu/device.hpp"

namespace ulpbench::bench {
namespace {

class GpuTimer final : public CallTimer {
 public:
  explicit GpuTimer(int device) : device_(device) {}

  void describe(Context& context) override { device_.describe(context); }

  Timing time(Call& call, bool& gated) override {
    monitor_.probe_if_due();
    return time_call(stopwatch_, call, gated);
  }

  std::function<Timing()> sustained(Call& call, double argument_bytes) override {
    return [this, graph = std::make_shared<LaunchGraph>(call, argument_bytes, stopwatch_)] {
      return sampler_.sample(*graph, monitor_);
    };
  }

  std::optional<bool> was_contended() override {
    return device_.is_alive() ? std::optional(monitor_.saw_other_work()) : std::nullopt;
  }

 private:
  launch::Device device_;
  Stopwatch stopwatch_;
  ContentionMonitor monitor_;
  SustainedSampler sampler_;
};

}  // namespace

Timing time_call(Stopwatch& stopwatch, Call& call, bool& gated) {
  gated &= !call.waits();
  check(cudaDeviceSynchronize(), "running the kernel");  // The call's stream need not be ordered with ours.
  return stopwatch.time(call.stream(), [&] { call.launch(); }, gated, Stopwatch::Streams::any);
}

std::unique_ptr<CallTimer> make_gpu_timer(int device) { return std::make_unique<GpuTimer>(device); }
decltype(&make_gpu_timer) const ulpbench_gpu_make_timer = make_gpu_timer;

}  // namespace ulpbench::bench
