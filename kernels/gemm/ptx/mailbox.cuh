// Messages between the blocks of a cluster. A block writes into another's shared memory, and a barrier there counts
// the bytes. Unlike a barrier of the whole cluster, this needs no fence, and the sender does not wait.
#pragma once

#include "kernels/gemm/ptx/shared.cuh"

namespace ulpbench::kernels::ptx {

/// Every thread of the cluster waits for all the others. It orders no memory but the opening of mailboxes.
__device__ inline void sync_cluster_relaxed() {
  asm volatile("barrier.cluster.arrive.relaxed.aligned; barrier.cluster.wait.aligned;" ::: "memory");
}

/// Lives at the same place in each block's shared memory, and counts one round of messages after another.
class Mailbox {
 public:
  /// By one thread, before the cluster's barrier.
  __device__ void open() {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], 1; fence.mbarrier_init.release.cluster;" ::"r"(address())
                 : "memory");
  }

  /// By one thread, once in each round. Messages may come before it.
  __device__ void expect(int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address()), "r"(bytes) : "memory");
  }

  /// Writes `values` to the place in `block` that `to` has in this one.
  __device__ void send(int block, float4* to, float4 values) {
    asm volatile(
        "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.f32 [%0], {%2, %3, %4, %5}, [%1];" ::"r"(
            in_block(block, shared_address(to))),
        "r"(in_block(block, address())), "f"(values.x), "f"(values.y), "f"(values.z), "f"(values.w)
        : "memory");
  }

  __device__ void wait(int round) {
    asm volatile(
        "{ .reg .pred done;\n"
        "again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
        "@!done bra again; }" ::"r"(address()),
        "r"(round % 2)
        : "memory");
  }

 private:
  __device__ SharedAddress address() const { return shared_address(&barrier_); }

  __device__ static SharedAddress in_block(int block, SharedAddress own) {
    SharedAddress theirs = 0;
    asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(theirs) : "r"(own), "r"(block));
    return theirs;
  }

  std::uint64_t barrier_;
};

}  // namespace ulpbench::kernels::ptx
