// What the threads of a block work out together.
#pragma once

#include <cstdint>

namespace ulpbench::kernels {

/// Every thread gets the largest value. The block must be made of whole warps, and may call this only once.
__device__ inline std::uint32_t block_max(std::uint32_t value) {
  __shared__ std::uint32_t of_warp[32];
  value = __reduce_max_sync(~0u, value);
  if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = value;
  __syncthreads();
  return __reduce_max_sync(~0u, threadIdx.x % 32 < blockDim.x / 32 ? of_warp[threadIdx.x % 32] : 0);
}

}  // namespace ulpbench::kernels
