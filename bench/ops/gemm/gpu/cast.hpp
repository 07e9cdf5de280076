// The cast that a caller of cuBLAS needs when operands or result are stored in another type than it takes.
#pragma once

#include "bench/gpu/inspect.hpp"

namespace ulpbench::bench {

struct Cast {
  DeviceArray from;
  DeviceArray to;
};

/// One launch, at memory speed, for one or two arrays of the same float types, aligned to 16 bytes. It rounds to
/// nearest even, and overflow gives an infinity, or NaN in e4m3.
void cast(const Cast& first, const Cast& second, kernels::Stream stream);

}  // namespace ulpbench::bench
