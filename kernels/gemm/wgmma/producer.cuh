// The producer: one thread that keeps the ring full through TMA, running ahead into the next tile.
#pragma once

#include "kernels/gemm/wgmma/ring.cuh"

namespace ulpbench::kernels::hopper {

/// In a cluster each block fetches half of B, for both.
template <class Shape>
__device__ void load_b(const Arguments& arguments, const Ring<Shape>& ring, int plane, int k, int column, int matrix) {
  const bool paired = arguments.cluster_size == 2;
  const int lines = Shape::kBIsKMajor ? Shape::kTileN : Shape::Policy::kSliceK;
  const int line = paired ? blockIdx.x % 2 * (lines / 2) : 0;
  const auto load = [&](ptx::SharedAddress to, ptx::Coordinates at) {
    if (paired) {
      ptx::load_box_for_pair(to + line * kSliceBytes, arguments.b, at, ring.full());
    } else {
      ptx::load_box(to, arguments.b, at, ring.full());
    }
  };
  if constexpr (Shape::kBIsKMajor) {
    load(ring.b(plane), {k, column + line, matrix});
  } else {
#pragma unroll
    for (int strip = 0; strip < Shape::kTileN / kStripColumns; ++strip) {
      load(ring.b(plane) + strip * kStripBytes, {column + strip * kStripColumns, k + line, matrix});
    }
  }
}

template <class Shape>
__device__ void produce(const Arguments& arguments, Ring<Shape> ring) {
  using Policy = Shape::Policy;
  for_each_tile<Shape>(arguments, [&](const Work& work) {
#pragma unroll 1
    for (int k = work.k_begin; k < work.k_end; k += Policy::kSliceK, ring.advance()) {
      ring.wait_until_empty();
      ring.full().arrive_and_expect(arguments.stage_bytes);
#pragma unroll
      for (int plane = 0; plane < Policy::kPlanes; ++plane) {
        const int matrix = work.batch * Policy::kPlanes + plane;
        ptx::load_box(ring.a(plane), arguments.a, {k, work.row, matrix}, ring.full());
        load_b(arguments, ring, plane, k, work.column, matrix);
      }
    }
  });
  // A block may not leave while the other's consumers can still arrive on its barriers.
  if (arguments.cluster_size == 2) {
    for (int stage = 0; stage < Shape::kStages; ++stage, ring.advance()) ring.wait_until_empty();
  }
}

}  // namespace ulpbench::kernels::hopper
