// One timed sample, and the timer for functions of the caller's.
#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "bench/problem/row.hpp"

namespace ulpbench::bench {

class Call;

struct Timing {
  double time_us = 0;
  double sm_clock_mhz = 0;  ///< zero on the host
};

/// What a row says when its launch could not be queued ahead of the GPU.
inline constexpr std::string_view kWaitedForGpu = "the launch waited for the GPU, so its time includes the host's";

/// Times functions of the caller's as the backend times a cold row.
class CallTimer {
 public:
  virtual ~CallTimer() = default;
  virtual void describe(Context& context) = 0;
  /// The call must have been launched before. `gated` starts as true, and becomes false if the call waits for the GPU.
  virtual Timing time(Call& call, bool& gated) = 0;
  /// Whether another process has used the GPU since the timer was made. Empty on the host.
  virtual std::optional<bool> was_contended() = 0;
};

/// It is in ulpbench_gpu.so, which exports the pointer. The device is the thread's current one while the timer lives.
std::unique_ptr<CallTimer> make_gpu_timer(int device);
extern "C" decltype(&make_gpu_timer) const ulpbench_gpu_make_timer;

}  // namespace ulpbench::bench
