// The screen of a whole product, on the GPU.
#pragma once

#include "bench/gpu/inspect.hpp"
#include "bench/ops/gemm/gpu/replay/device_replay.hpp"
#include "bench/ops/gemm/screen.hpp"

namespace ulpbench::bench {

/// Against an fp64 product of the operands, which shares no code with cuBLAS or our kernels. It waits for the GPU.
Mismatches screen_on_device(const DeviceProduct& product, const Screen& screen, const Inspector& inspector);

}  // namespace ulpbench::bench
