// Stores the remainders of a consumer warp's 16 rows of each tile, in a product by residues. They take a quarter of the
// sums' registers, so the whole tile can wait there and trickle out during the next one.
#pragma once

#include "kernels/gemm/residues/remainders.cuh"
#include "kernels/gemm/wgmma/pipeline_state.cuh"

namespace ulpbench::kernels::hopper {

template <class Shape>
class RemainderWriter {
 public:
  static constexpr int kHeld = Shape::kTileN / residues::kBlockColumns;

  __device__ RemainderWriter(const Arguments& arguments, std::byte* /*buffers*/) : arguments_(arguments) {}

  /// Takes a finished tile. The accumulators are free again when this returns.
  __device__ void take(const std::int32_t* sums, ResultIndex corner) {
    const residues::Modulus modulus = residues::modulus_of_matrix(arguments_.moduli, corner.matrix);
    next_ = corner;
    left_ = kHeld;
#pragma unroll
    for (int i = 0; i < kHeld; ++i) held_[i] = residues::remainders_of(sums + i * residues::kBlockColumns / 2, modulus);
  }

  __device__ bool holds_results() const { return left_ > 0; }

  __device__ void store_next() {
    residues::store_remainders(arguments_.output, next_, held_[0]);
#pragma unroll
    for (int i = 1; i < kHeld; ++i) held_[i - 1] = held_[i];
    next_.column += residues::kBlockColumns;
    --left_;
  }

  __device__ void finish(std::byte* /*stages*/, int /*warp*/) {
    while (holds_results()) store_next();
  }

 private:
  static_assert(kBoxRows == residues::kBlockRows);

  const Arguments& arguments_;
  ResultIndex next_{};
  int left_ = 0;
  uint4 held_[kHeld] = {};
};

}  // namespace ulpbench::kernels::hopper
