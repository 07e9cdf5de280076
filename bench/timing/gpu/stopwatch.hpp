// Times one launch on the GPU: cold cache, no host latency, and the clock that it ran at.
#pragma once

#include <functional>
#include <memory>

#include "bench/gpu/memory.hpp"
#include "bench/timing/timing.hpp"

namespace ulpbench::bench {

/// Empties L2 by reading a buffer several times its size. A memset would leave dirty lines, and the timed kernel
/// would pay for writing them back.
class CacheFlush {
 public:
  CacheFlush();
  void queue(kernels::Stream stream) const;

 private:
  DeviceBuffer buffer_;
};

/// Holds a stream back until the host has queued all of a sample, so that the GPU never waits for the host within it.
/// It opens by itself after 0.2 s, since a launcher that waits for the GPU would otherwise wait for ever.
class Gate {
 public:
  Gate();
  void close(kernels::Stream stream);
  void open();
  /// Whether it opened by itself. Ask only once the stream has passed it.
  bool timed_out() const;

  struct Flags {
    volatile int open;
    volatile int timed_out;
  };

 private:
  std::unique_ptr<Flags, cudaError_t (*)(void*)> flags_{nullptr, cudaFreeHost};
};

/// Counts SM cycles against the GPU's nanosecond timer. A card at its power limit runs well below its nominal clock.
class ClockProbe {
 public:
  void queue(kernels::Stream stream) const;
  double read_mhz() const { return download(mhz_.data<double>()); }

 private:
  DeviceBuffer mhz_{sizeof(double)};
};

/// The stream of our own rows: the legacy one. It is ordered with every blocking stream, so a kernel that ignores it
/// for one of its own is still timed.
inline const auto kBenchStream = cudaStreamLegacy;

class Stopwatch {
 public:
  Stopwatch();

  /// `launch` queues its work on `stream`. It must have run before, because loading a kernel waits for the GPU. If it
  /// waits all the same, `gated` becomes false, and this and later samples include the host's latency.
  Timing time(kernels::Stream stream, const std::function<void()>& launch, bool& gated);

  /// Times what `queue` adds to our stream, behind what is there already: no flush, no gate, and no rest afterwards.
  Timing time_as_queued(const std::function<void()>& queue);

 private:
  using Event = std::unique_ptr<CUevent_st, cudaError_t (*)(cudaEvent_t)>;
  static Event make_event();
  Timing time_once(kernels::Stream stream, const std::function<void()>& launch, bool gated);
  void queue_between_events(kernels::Stream stream, const std::function<void()>& launch);
  Timing read(kernels::Stream stream) const;

  Event start_ = make_event();
  Event stop_ = make_event();
  CacheFlush flush_;
  Gate gate_;
  ClockProbe clock_;
};

/// Times one launch on the call's own stream. There is no gate if the call says that it waits for the GPU.
Timing time_call(Stopwatch& stopwatch, Call& call, bool& gated);

}  // namespace ulpbench::bench
