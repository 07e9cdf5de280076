// Notices other work on the GPU, which makes times meaningless.
//
// Processes share a GPU in time slices of about 2 ms. A kernel that fits in one slice is timed rightly and a longer one
// is not, so even the ratio of two rows is wrong, and their samples agree too well to show it. So a probe kernel
// occupies every SM for a few slices and reads the GPU's timer all along. A jump in the timer is another process's
// slice. A block that starts late found its SM taken, as under MPS.
#pragma once

#include <chrono>

#include "bench/gpu/memory.hpp"

namespace ulpbench::bench {

class ContentionMonitor {
 public:
  /// Call it between samples. It probes only now and then, so that it takes a tenth of the time at most.
  void probe_if_due();
  /// Probes once more, and says whether enough probes were disturbed to spoil a median.
  bool saw_other_work();

 private:
  void probe();

  DeviceBuffer result_{3 * sizeof(unsigned long long)};
  std::chrono::steady_clock::time_point last_probe_{};
  int probes_ = 0;
  int disturbed_probes_ = 0;
};

}  // namespace ulpbench::bench
