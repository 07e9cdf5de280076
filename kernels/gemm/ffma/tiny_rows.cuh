// True fp32 for many rows times a tiny matrix, as when points are transformed. Any tile would be mostly padding, and
// the product is really a copy with a few FMAs on the way. So each thread takes whole rows, straight from global
// memory to global memory, and only B waits in shared memory.
#pragma once

#include "kernels/gemm/epilogue.cuh"
#include "kernels/runtime/grid.cuh"
#include "kernels/runtime/integers.hpp"

namespace ulpbench::kernels::cuda_cores {

constexpr int kTinyThreads = 256;

/// Neither N nor K exceeds `Side`. A thread takes `Rows` rows, and loads them all before it uses any.
template <int Side, int Rows>
__global__ void __launch_bounds__(kTinyThreads)
    tiny_rows_gemm(const __grid_constant__ Mainloop job, Divisor blocks_in_matrix) {
  __shared__ __align__(16) float b[Side][Side];  // K×N, padded with zeros.
  const auto [matrix, block] = blocks_in_matrix.divide(blockIdx.x);
  const int first_row = block * kTinyThreads * Rows + threadIdx.x;

  Packet<float, 4> a[Rows][Side / 4];
#pragma unroll
  for (int i = 0; i < Rows; ++i) {
    const int row = min(first_row + i * kTinyThreads, job.a.rows - 1);
    const auto* from =
        reinterpret_cast<const float*>(job.a.data + matrix * job.a.matrix_bytes + row * job.a.pitch_bytes);
#pragma unroll
    for (int k = 0; k < Side; k += 4) {
      a[i][k / 4] =
          is_aligned(job.a) && k + 4 <= job.k ? load_aligned<4>(from + k) : load_padded<4>(from + k, job.k - k);
    }
  }
  if (threadIdx.x < Side * Side) {
    const int k = threadIdx.x / Side;
    const int n = threadIdx.x % Side;
    const std::int64_t offset = job.b.k_major ? n * job.b.pitch_bytes + k * 4 : k * job.b.pitch_bytes + n * 4;
    const std::byte* from = job.b.data + matrix * job.b.matrix_bytes + offset;
    b[k][n] = k < job.k && n < job.b.rows ? *reinterpret_cast<const float*>(from) : 0.0f;
  }
  __syncthreads();

#pragma unroll 1
  for (int column = 0; column < job.b.rows; column += 4) {
#pragma unroll
    for (int i = 0; i < Rows; ++i) {
      Packet<float, 4> sums{};
#pragma unroll
      for (int k = 0; k < Side; ++k) {
        const Packet<float, 4> line = load_aligned<4>(&b[k][column]);
#pragma unroll
        for (int n = 0; n < 4; ++n) {
          sums.values[n] = __fmaf_rn(a[i][k / 4].values[k % 4], line.values[n], sums.values[n]);
        }
      }
#pragma unroll
      for (float& sum : sums.values) sum = __fadd_rn(sum, 0.0f);  // A zero sum becomes +0.
      const ResultIndex place{static_cast<int>(matrix), first_row + i * kTinyThreads, column};
      if (place.row >= job.a.rows) break;
      if (is_aligned(job.output) && column + 4 <= job.b.rows) {
        store_results(job.output, place, sums);
        continue;
      }
#pragma unroll
      for (int n = 0; n < 4; ++n) {
        if (column + n < job.b.rows)
          store_results<1>(job.output, {place.matrix, place.row, column + n}, {sums.values[n]});
      }
    }
  }
}

template <int Side, int Rows>
void launch_tiny_rows(const Mainloop& job, Stream stream) {
  const unsigned blocks = ceil_div<unsigned>(job.a.rows, kTinyThreads * Rows);
  const Grid grid{blocks * job.batch, kTinyThreads, stream};
  grid.launch("launching the fp32 product", tiny_rows_gemm<Side, Rows>, job, Divisor(blocks));
}

}  // namespace ulpbench::kernels::cuda_cores
