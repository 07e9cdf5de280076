// The tensor memory accelerator: copies of a box between global and shared memory. Outside the tensor a load
// gives zeros and a store does nothing, so edges need no code.
#pragma once

#include <cuda.h>

#include "kernels/gemm/ptx/barrier.cuh"

namespace ulpbench::kernels::ptx {

struct Coordinates {
  int inner;
  int outer;
  int matrix;
};

__device__ inline void prefetch(const CUtensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

// clang-format off
#define ULPBENCH_LOAD_BOX(qualifiers, more)                                                                      \
  asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes" qualifiers          \
               " [%0], [%1, {%2, %3, %4}], [%5]" more ";" ::"r"(to), "l"(&map), "r"(at.inner), "r"(at.outer),    \
               "r"(at.matrix), "r"(landed.address), "h"(blocks), "l"(policy) : "memory")
// clang-format on

/// With `Multicast`, one read of L2 lands in each block whose rank's bit is set in `blocks`, at the same address and on
/// the same barrier. With `EvictFirst`, L2 gives these lines up before any other. Other loads must name no policy at
/// all: even evict_normal makes tiles that share an operand a fifth slower.
template <bool Multicast, bool EvictFirst>
__device__ void load_box(SharedAddress to, const CUtensorMap& map, Coordinates at, Barrier landed,
                         std::uint16_t blocks) {
  std::uint64_t policy = 0;
  if constexpr (EvictFirst) asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(policy));
  if constexpr (Multicast && EvictFirst) {
    ULPBENCH_LOAD_BOX(".multicast::cluster.L2::cache_hint", ", %6, %7");
  } else if constexpr (Multicast) {
    ULPBENCH_LOAD_BOX(".multicast::cluster", ", %6");
  } else if constexpr (EvictFirst) {
    ULPBENCH_LOAD_BOX(".L2::cache_hint", ", %7");
  } else {
    ULPBENCH_LOAD_BOX("", "");
  }
}

/// Each thread that wrote a box must call this before TMA may read it.
__device__ inline void publish_to_tma() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

__device__ inline void store_box(const CUtensorMap& map, Coordinates at, SharedAddress from) {
  asm volatile(
      "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4];\n"
      "cp.async.bulk.commit_group;" ::"l"(&map),
      "r"(at.inner), "r"(at.outer), "r"(at.matrix), "r"(from)
      : "memory");
}

/// Waits until this thread's stores, except the latest few, have left shared memory.
template <int StillPending>
__device__ void wait_for_stores() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(StillPending) : "memory");
}

}  // namespace ulpbench::kernels::ptx
