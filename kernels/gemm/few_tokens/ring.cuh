// The stages through which one part of K flows from its producer to its consumers.
#pragma once

#include "kernels/gemm/few_tokens/layout.hpp"
#include "kernels/gemm/ptx/barrier.cuh"
#include "kernels/gemm/ptx/mailbox.cuh"

namespace ulpbench::kernels::few_tokens {

/// At the start of shared memory.
struct Barriers {
  std::uint64_t of_rings[BlockLayout::kMostConsumers][BlockLayout::kMostStages][2];
  ptx::Mailbox mailbox;
};
static_assert(sizeof(Barriers) <= BlockLayout::kTable);

/// The producer and each consumer keep their own place in it.
class Ring {
 public:
  __device__ Ring(const BlockLayout& layout, ptx::SharedAddress base, int part)
      : layout_(layout),
        barriers_(base + part * sizeof(Barriers::of_rings[0])),
        data_(base + BlockLayout::kFirstStage + part * layout.stages * layout.stage_bytes) {}

  /// By one thread. A loop of constant length is faster.
  __device__ void set_up() const {
#pragma unroll
    for (int stage = 0; stage < BlockLayout::kMostStages; ++stage) {
      ptx::Barrier{barriers_ + stage * 16}.initialise(1);
      ptx::Barrier{barriers_ + stage * 16 + 8}.initialise(4 * layout_.consumers_in_part);
    }
    ptx::publish_barriers();
  }

  __device__ ptx::SharedAddress data() const { return data_ + stage_ * layout_.stage_bytes; }
  __device__ ptx::Barrier full() const { return {barriers_ + stage_ * 16}; }
  __device__ ptx::Barrier empty() const { return {full().address + 8}; }
  __device__ void wait_until_full() const { full().wait(phase_); }
  __device__ void wait_until_empty() const { empty().wait(phase_ ^ 1); }

  __device__ void advance() {
    if (++stage_ == layout_.stages) {
      stage_ = 0;
      phase_ ^= 1;
    }
  }

 private:
  const BlockLayout& layout_;
  ptx::SharedAddress barriers_;
  ptx::SharedAddress data_;
  int stage_ = 0;
  std::uint32_t phase_ = 0;
};

}  // namespace ulpbench::kernels::few_tokens
