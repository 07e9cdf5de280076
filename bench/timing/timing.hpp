// One timed sample, and the timer for functions of the caller's.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>

#include "bench/problem/row.hpp"

namespace ulpbench::bench {

class Call;

struct Timing {
  double time_us = 0;
  double sm_clock_mhz = 0;  ///< zero on the host
  std::string_view timer = io::kEventTimer;
  int round = 0;  ///< The samples of one turn share it.
};

/// What a row says when its launch could not be queued ahead of the GPU.
inline constexpr std::string_view kWaitedForGpu = "the launch waited for the GPU, so its time may include the host's";

/// Times functions of the caller's as the backend times its rows.
class CallTimer {
 public:
  virtual ~CallTimer() = default;
  virtual void describe(Context& context) = 0;
  /// The call must have been launched before. `gated` starts as true, and becomes false if the call waits for the GPU.
  virtual Timing time(Call& call, bool& gated) = 0;
  /// Captures the call in a CUDA graph, and returns what takes one sustained sample of it. That must not outlive the
  /// timer or the call. Throws Unsupported if it cannot be captured.
  virtual std::function<Timing()> sustained(Call& call, double argument_bytes) = 0;
  /// Whether another process has used the GPU since the timer was made. Empty on the host.
  virtual std::optional<bool> was_contended() = 0;
};

/// It is in ulpbench_gpu.so, which exports the pointer. The device is the thread's current one while the timer lives.
std::unique_ptr<CallTimer> make_gpu_timer(int device);
extern "C" decltype(&make_gpu_timer) const ulpbench_gpu_make_timer;

}  // namespace ulpbench::bench
