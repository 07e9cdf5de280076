// The peer of our sums: CUB's device-wide reduction, or its segmented one where each sum's terms are neighbours.
#pragma once

#include <string>

#include "bench/gpu/operation.hpp"

namespace ulpbench::bench {

/// Throws Unsupported for another axis than the last. The launcher refers to `workspace`.
Launcher cub_launcher(const DeviceProblem& device, DeviceBuffer& workspace);
std::string cub_version();

}  // namespace ulpbench::bench
