// The pass that a caller of cuBLAS's int8 needs after it, since that returns the int32 sums.
#pragma once

#include "bench/gpu/inspect.hpp"
#include "reference/gemm/extents.hpp"

namespace ulpbench::bench {

/// Multiplies each sum by the scales of its row and its column, as our epilogue does. All arrays are dense.
void scale_sums(const DeviceArray& sums, const float* row_scales, const float* column_scales,
                const GemmExtents& extents, const DeviceArray& result, kernels::Stream stream);

}  // namespace ulpbench::bench
