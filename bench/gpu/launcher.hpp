// The one thing that differs between contenders: what they queue on the stream.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "bench/gpu/inspect.hpp"
#include "bench/gpu/stopwatch.hpp"

namespace ulpbench::bench {

/// A problem's arrays on the GPU, shared by its contenders.
struct DeviceProblem {
  DeviceProblem(const Problem& problem, const Operands& host);

  const Problem& problem;
  std::vector<DeviceBuffer> operands;
  GuardedResult result;
  // Each grows to the largest need, so a launcher must look up its address at every launch.
  DeviceBuffer our_workspace;
  DeviceBuffer vendor_workspace;
};

struct Launcher {
  std::function<void(kernels::Stream)> launch;
  std::string algorithm;
  std::size_t workspace_bytes = 0;
};

// These refer to `device`, and may throw Unsupported, then or at a launch.
Launcher our_launcher(DeviceProblem& device, const Contender& contender, Arch arch);
Launcher user_launcher(DeviceProblem& device, const Contender& contender);
Launcher cub_launcher(DeviceProblem& device);

/// The same as our launchers would say.
std::optional<std::string> why_ours_is_unsupported(const Problem& problem, const Contender& contender, Arch arch);
std::string cub_version();

}  // namespace ulpbench::bench
