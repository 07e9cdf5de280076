// A kernel of your own, timed and checked beside ulpbench's and cuBLAS. From the root of the repository:
//
//   nvcc -O3 -arch=native -shared -Xcompiler -fPIC -I kernels/include examples/kernel/tiled_gemm.cu -o tiled.so
//   build/ulpbench run gemm --kernel tiled.so --variant fp32-fma,cublas-fp32 --shape 1000x999x1001
#include <ulpbench/user_kernel.h>

namespace {

constexpr int kTile = 16;

/// C = A·Bᵀ through tiles in shared memory, with one element of C for each thread.
__global__ void tiled_gemm(const float* a, const float* b, float* c, int64_t m, int64_t n, int64_t k) {
  __shared__ float a_tile[kTile][kTile];
  __shared__ float b_tile[kTile][kTile + 1];
  const int x = threadIdx.x;
  const int y = threadIdx.y;
  const int64_t top = int64_t{blockIdx.x} * kTile;
  const int64_t left = int64_t{blockIdx.y} * kTile;
  float sum = 0;
  for (int64_t start = 0; start < k; start += kTile) {
    a_tile[y][x] = top + y < m && start + x < k ? a[(top + y) * k + start + x] : 0;
    b_tile[y][x] = left + y < n && start + x < k ? b[(left + y) * k + start + x] : 0;
    __syncthreads();
    for (int i = 0; i < kTile; ++i) sum = fmaf(a_tile[y][i], b_tile[x][i], sum);
    __syncthreads();
  }
  if (top + y < m && left + x < n) c[(top + y) * n + left + x] = sum;
}

int launch_gemm(const ulpbench_gemm* p, const ulpbench_launch* launch) {
  if (p->operand_type != ULPBENCH_FP32 || p->result_type != ULPBENCH_FP32 || !p->b_is_n_by_k || p->batch != 1) {
    return ULPBENCH_UNSUPPORTED;
  }
  const dim3 grid((p->m + kTile - 1) / kTile, (p->n + kTile - 1) / kTile);
  tiled_gemm<<<grid, dim3(kTile, kTile), 0, launch->stream>>>(
      static_cast<const float*>(p->a), static_cast<const float*>(p->b), static_cast<float*>(p->c), p->m, p->n, p->k);
  return cudaGetLastError();
}

}  // namespace

const ulpbench_kernel* ulpbench_get_kernel() {
  static const ulpbench_kernel kernel = {ULPBENCH_KERNEL_VERSION, "tiled", "fp32-fma", launch_gemm};
  return &kernel;
}
