#include "bench/ops/gemm/gpu/scale_sums.hpp"

#include "kernels/gemm/epilogue.cuh"
#include "kernels/runtime/grid.cuh"
#include "kernels/runtime/integers.hpp"
#include "launch/binding.hpp"

namespace ulpbench::bench {
namespace {

/// One block for each row of the batch. A thread takes `Count` neighbours at a time.
template <int Count>
__global__ void scale_row(const std::int32_t* sums, kernels::Output output) {
  sums += std::int64_t{blockIdx.x} * output.columns;
  const int matrix = blockIdx.x / output.rows;
  const int row = blockIdx.x % output.rows;
#pragma unroll 2
  for (unsigned column = threadIdx.x * Count; column < output.columns; column += blockDim.x * Count) {
    kernels::store_results(output, {matrix, row, static_cast<int>(column)},
                           kernels::load_aligned<Count>(sums + column));
  }
}

}  // namespace

void scale_sums(const DeviceArray& sums, const float* row_scales, const float* column_scales,
                const GemmExtents& extents, const DeviceArray& result, kernels::Stream stream) {
  const auto pitch_bytes = static_cast<std::int64_t>(extents.n * size_of(result.type));
  const kernels::Output output{static_cast<std::byte*>(result.data),
                               launch::kernel_type(result.type),
                               static_cast<int>(extents.m),
                               static_cast<int>(extents.n),
                               pitch_bytes,
                               extents.m * pitch_bytes,
                               row_scales,
                               column_scales};
  const bool is_wide = kernels::is_aligned(output);  // Then N is a multiple of 4.
  const auto threads = std::min<std::int64_t>(kernels::round_up(kernels::ceil_div(extents.n, 4), 32), 512);
  const kernels::Grid grid{dim3(extents.batch * extents.m), static_cast<int>(threads), stream};
  grid.launch("scaling int32 sums", is_wide ? scale_row<4> : scale_row<1>, static_cast<const std::int32_t*>(sums.data),
              output);
}

}  // namespace ulpbench::bench
