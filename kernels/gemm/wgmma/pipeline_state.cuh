// The pipeline stages in shared memory, through which the k-tiles flow from the producers to the consumers.
#pragma once

#include "kernels/gemm/wgmma/work.cuh"

namespace ulpbench::kernels::hopper {

/// The current stage, and its phase. Producers and consumers each keep their own.
template <class Shape>
class PipelineState {
 public:
  __device__ PipelineState(const Arguments& arguments, ptx::SharedAddress base) : arguments_(arguments), base_(base) {
    // Left to itself, the compiler works this out again for each k-tile, from a special register that is slow to read.
    base_ = __shfl_sync(~0U, base_, 0);
  }

  __device__ ptx::SharedAddress a(int plane) const {
    return base_ + first_stage() + stage_ * Shape::kStageBytes + plane * Shape::kABytes;
  }
  __device__ ptx::SharedAddress b(int plane) const { return a(Shape::Policy::kPlanes) + plane * Shape::kBBytes; }

  /// The stage has been filled.
  __device__ ptx::Barrier full() const { return {base_ + stage_ * Shape::kHeaderBytes}; }
  /// Every consumer that shares the stage is done with it.
  __device__ ptx::Barrier empty() const { return {full().address + 8}; }
  /// Those of the tile's rows, and then those of its blocks of B.
  __device__ ptx::SharedAddress scale(int index) const { return full().address + 16 + index * sizeof(float); }

  __device__ void wait_until_full() const { full().wait(phase_); }
  /// The first time round this waits for the phase before the first, which counts as complete.
  __device__ void wait_until_empty() const { empty().wait(phase_ ^ 1); }

  __device__ PipelineState at(int stage) const {
    PipelineState other = *this;
    other.stage_ = stage;
    return other;
  }

  __device__ void advance() {
    if (++stage_ == stages()) {
      stage_ = 0;
      phase_ ^= 1;
    }
  }

 private:
  // Constants where they can be: the time between two wgmmas counts.
  __device__ int stages() const { return Shape::kHasFixedStages ? Shape::kMostStages : arguments_.stages; }
  __device__ int first_stage() const { return Shape::kHasFixedStages ? Shape::kFirstStage : arguments_.first_stage; }

  const Arguments& arguments_;
  ptx::SharedAddress base_;
  int stage_ = 0;
  std::uint32_t phase_ = 0;
};

}  // namespace ulpbench::kernels::hopper
