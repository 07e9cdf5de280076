// Hopper's barriers: in shared memory, between warpgroups and across a cluster.
#pragma once

#include "kernels/gemm/ptx/shared.cuh"

namespace ulpbench::kernels::ptx {

/// An mbarrier. A phase ends when the expected threads have arrived and the announced bytes have landed.
struct Barrier {
  SharedAddress address;

  __device__ void initialise(int arrivals) const {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address), "r"(arrivals) : "memory");
  }

  __device__ void arrive() const { asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address) : "memory"); }

  __device__ void arrive_and_expect(int bytes) const {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address), "r"(bytes) : "memory");
  }

  /// Arrives once this thread's cp.async copies so far have landed.
  __device__ void arrive_after_copies() const {
    asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(address) : "memory");
  }

  /// Arrives at this barrier's twin in a block of the cluster, which may be our own.
  __device__ void arrive_in_block(int rank) const {
    asm volatile(
        "{ .reg .b32 twin; mapa.shared::cluster.u32 twin, %0, %1;\n"
        "mbarrier.arrive.shared::cluster.b64 _, [twin]; }" ::"r"(address),
        "r"(rank)
        : "memory");
  }

  __device__ void wait(std::uint32_t parity) const {
    asm volatile(
        "{ .reg .pred done;\n"
        "RETRY: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
        "@!done bra RETRY; }" ::"r"(address),
        "r"(parity)
        : "memory");
  }
};

/// Makes initialised barriers visible to TMA and to the other blocks of the cluster.
__device__ inline void publish_barriers() { asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory"); }

/// Orders no memory by itself, which spares a flush.
__device__ inline void arrive_in_cluster() { asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory"); }
__device__ inline void wait_for_cluster() { asm volatile("barrier.cluster.wait;" ::: "memory"); }

/// Arrives and waits, and makes each block's shared memory visible to the others.
__device__ inline void sync_cluster() {
  asm volatile("barrier.cluster.arrive.release; barrier.cluster.wait.acquire;" ::: "memory");
}

/// Under programmatic dependent launch a kernel may begin before the one ahead of it has ended. It must wait here
/// before it touches global memory.
__device__ inline void wait_for_prior_grid() { asm volatile("griddepcontrol.wait;" ::: "memory"); }
__device__ inline void launch_dependents() { asm volatile("griddepcontrol.launch_dependents;" ::: "memory"); }

__device__ inline void sync_named(int id, int threads) {
  asm volatile("bar.sync %0, %1;" ::"r"(id), "r"(threads) : "memory");
}

__device__ inline void arrive_named(int id, int threads) {
  asm volatile("bar.arrive %0, %1;" ::"r"(id), "r"(threads) : "memory");
}

/// True in one lane of a converged warp, always the same one. Unlike a test of the lane's number, it tells the
/// compiler that what follows may use uniform registers.
__device__ inline bool elect_one() {
  std::uint32_t elected = 0;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }" : "=r"(elected));
  return elected != 0;
}

}  // namespace ulpbench::kernels::ptx
