// When each kernel, copy and memset began and ended on the GPU, from CUPTI's activity records. Profilers read the same
// records. They see every stream, and hold none of the 2 µs that a pair of CUDA events adds.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace ulpbench::bench {

struct Activity {
  std::uint64_t start_ns = 0;
  std::uint64_t end_ns = 0;
  std::uint32_t device = 0;
  std::string kernel;  ///< its mangled name; empty for a copy or a memset
};

/// A process can have only one user of CUPTI, and this is that user while it lives.
class ActivityTrace {
 public:
  /// Null if CUPTI is not installed, or a profiler such as Nsight's or PyTorch's has it.
  static std::unique_ptr<ActivityTrace> open();
  ~ActivityTrace();
  ActivityTrace(const ActivityTrace&) = delete;
  ActivityTrace& operator=(const ActivityTrace&) = delete;

  /// Recording slows a CUDA graph down, so it can be switched off. It starts off.
  void record(bool on);
  /// All that has ended since the last call.
  std::vector<Activity> take();

 private:
  struct Library;
  ActivityTrace(const Library& library, void* subscriber) : library_(library), subscriber_(subscriber) {}

  const Library& library_;
  void* subscriber_;
  bool is_recording_ = false;
};

}  // namespace ulpbench::bench
