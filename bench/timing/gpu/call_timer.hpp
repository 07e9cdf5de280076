// The stopwatch for functions of the caller's.
#pragma once

#include "bench/timing/gpu/stopwatch.hpp"

namespace ulpbench::bench {

/// Times one launch on the call's own stream. There is no gate if the call says that it waits for the GPU.
Timing time_call(Stopwatch& stopwatch, Call& call, bool& gated);

}  // namespace ulpbench::bench
