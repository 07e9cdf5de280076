// fp32-fma for large products, on operands that lie with k outermost, as Prepare leaves them if they did not.
//
// Copies of 16 bytes and 8x16 sums in each thread leave 92% of the issue slots to FFMAs. The loop covers 8 values of k,
// since a longer one misses the instruction cache.
#pragma once

#include "kernels/gemm/ffma/tile.cuh"
#include "kernels/gemm/scheduler.hpp"
#include "kernels/runtime/grid.cuh"

namespace ulpbench::kernels::cuda_cores {

struct Packed : WarpTiles<kPackedTile.m, kPackedTile.n> {
  static constexpr bool kFuses = true;
  static constexpr bool kColumnByColumn = true;
  /// Shared memory is a ring of chunks, each with one line for each warp to copy. It fits the 99 KiB of sm_86.
  static constexpr int kChunkLines = kThreads / 32;
  static constexpr int kChunkFloats = kChunkLines * kLineFloats;
  static constexpr int kChunks = 8;
  static constexpr int kSharedBytes = std::max(kChunks * kChunkFloats, kThreads* kBlockPitch) * sizeof(float);
};

/// A thread's 16 bytes of each line of a strip of 128 rows. Past the last row any values will do.
class StripLoader {
 public:
  __device__ StripLoader(const Operand& operand, const Work& work, int first_row)
      : from_(operand.data + work.batch * operand.matrix_bytes +
              (work.k_begin + threadIdx.x / 32) * operand.pitch_bytes +
              min(first_row + static_cast<int>(threadIdx.x) % 32 * 4, (operand.rows - 1) & ~3) * sizeof(float)) {}

  __device__ void load_next(ptx::SharedAddress to, const Operand& operand, bool is_within_k) {
    ptx::copy_16_async(to, from_, is_within_k);
    from_ += Packed::kChunkLines * operand.pitch_bytes;
  }

 private:
  const std::byte* from_;
};

template <class Shape>
__global__ void __launch_bounds__(Shape::kThreads, 1)
    packed_ffma_gemm(const __grid_constant__ Mainloop job, const __grid_constant__ Scheduler scheduler) {
  constexpr int kAhead = Shape::kChunks - 1;
  extern __shared__ __align__(128) float ring[];
  const Work work = scheduler(blockIdx.x);
  const ThreadPlace<Shape> place;

  StripLoader a(job.a, work, work.row);
  StripLoader b[] = {{job.b, work, work.column}, {job.b, work, work.column + 128}};
  const ptx::SharedAddress own =
      ptx::shared_address(ring + threadIdx.x / 32 * Shape::kLineFloats + threadIdx.x % 32 * 4);
  const auto after = [](int chunk) {
    return chunk == (Shape::kChunks - 1) * Shape::kChunkFloats ? 0 : chunk + Shape::kChunkFloats;
  };
  int k_to_load = work.k_end - work.k_begin;
  int filling = 0;
  const auto fill = [&] {
    const bool is_within_k = static_cast<int>(threadIdx.x / 32) < k_to_load;
    a.load_next(own + filling * 4, job.a, is_within_k);
    b[0].load_next(own + filling * 4 + 512, job.b, is_within_k);
    b[1].load_next(own + filling * 4 + 1024, job.b, is_within_k);
    ptx::commit_copies();
    k_to_load -= Shape::kChunkLines;
    filling = after(filling);
  };
  // After this the next chunk has landed, and everyone has read the last of the one before.
  const auto barrier = [] {
    ptx::wait_for_copies<kAhead - 1>();
    __syncthreads();
  };
#pragma unroll 1
  for (int i = 0; i < kAhead; ++i) fill();
  barrier();

  float sums[Shape::kSumsM][Shape::kSumsN] = {};
  Fragments<Shape> fragments[2];
  fragments[0].load(ring, place);
  int reading = 0;
  const int chunks = ceil_div(work.k_end - work.k_begin, Shape::kChunkLines);
#pragma unroll 1
  for (int done = 1; done <= chunks; ++done) {
    fill();
#pragma unroll
    for (int line = 1; line < Shape::kChunkLines; ++line) {
      fragments[line % 2].load(ring + reading + line * Shape::kLineFloats, place);
      fragments[(line - 1) % 2].multiply_into(sums);
    }
    reading = after(reading);
    barrier();
    fragments[0].load(ring + reading, place);
    fragments[1].multiply_into(sums);
  }

  ptx::wait_for_copies<0>();
  __syncthreads();
  store_sums<Shape>(sums, job.output, work, place, ring);
}

template <class Shape = Packed>
void launch_packed(const Mainloop& job, Stream stream) {
  const Scheduler scheduler(job, kPackedTile);
  const Grid grid{scheduler.count(), Shape::kThreads, stream, Shape::kSharedBytes};
  grid.launch("launching the fp32 product", packed_ffma_gemm<Shape>, job, scheduler);
}

}  // namespace ulpbench::kernels::cuda_cores
