// A block's place in its cluster, and the other blocks' shared memory. A block on its own is a cluster of one.
#pragma once

#include "kernels/gemm/ptx/shared.cuh"

namespace ulpbench::kernels::ptx {

// These are volatile so that the compiler reads them again where it needs them, and spends no register between.

__device__ inline unsigned lane() {
  unsigned lane = 0;
  asm volatile("mov.u32 %0, %%laneid;" : "=r"(lane));
  return lane;
}

__device__ inline int rank_in_cluster() {
  int rank = 0;
  asm volatile("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
  return rank;
}

/// Along the grid's first side.
__device__ inline unsigned cluster_in_grid() {
  unsigned index = 0;
  asm volatile("mov.u32 %0, %%clusterid.x;" : "=r"(index));
  return index;
}

/// What block `rank` holds at this address.
__device__ inline float4 load_from_block(int rank, SharedAddress address) {
  float4 value;
  asm volatile(
      "{ .reg .b32 twin; mapa.shared::cluster.u32 twin, %4, %5;\n"
      "ld.shared::cluster.v4.f32 {%0, %1, %2, %3}, [twin]; }"
      : "=f"(value.x), "=f"(value.y), "=f"(value.z), "=f"(value.w)
      : "r"(address), "r"(rank)
      : "memory");
  return value;
}

}  // namespace ulpbench::kernels::ptx
