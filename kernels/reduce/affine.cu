// y = R·b + t for a batch of 3×4 matrices. A thread takes a row of [R t], not a matrix: then a warp's loads of the
// rows and its stores of y are contiguous, and the three threads that share a `b` find it in L1.
#include "ulpbench/affine.hpp"

#include <cstdint>
#include <stdexcept>

#include "kernels/runtime/grid.cuh"
#include "kernels/runtime/integers.hpp"

namespace ulpbench::kernels {
namespace {

constexpr int kThreads = 256;
/// So that a block has whole matrices, and a thread several loads in flight.
constexpr int kRowsPerThread = 3;
constexpr int kRowsPerBlock = kThreads * kRowsPerThread;

/// Every rounding is spelt out, since the compiler would otherwise fuse as it pleases.
template <AffineMethod kMethod>
__device__ float map_row(float4 r, float3 b) {
  switch (kMethod) {
    case AffineMethod::fma: return __fadd_rn(__fmaf_rn(r.z, b.z, __fmaf_rn(r.y, b.y, __fmul_rn(r.x, b.x))), r.w);
    case AffineMethod::nofma:
      return __fadd_rn(__fadd_rn(__fadd_rn(__fmul_rn(r.x, b.x), __fmul_rn(r.y, b.y)), __fmul_rn(r.z, b.z)), r.w);
    case AffineMethod::fma_reordered: return __fmaf_rn(r.z, b.z, __fmaf_rn(r.y, b.y, __fmaf_rn(r.x, b.x, r.w)));
    // Products of two floats are exact in fp64, so fusing changes nothing here.
    default: return static_cast<float>(double{r.x} * b.x + double{r.y} * b.y + double{r.z} * b.z + r.w);
  }
}

template <bool kAligned>
__device__ float4 load_row(const float* row) {
  if constexpr (kAligned) return __ldg(reinterpret_cast<const float4*>(row));
  return {__ldg(row), __ldg(row + 1), __ldg(row + 2), __ldg(row + 3)};
}

template <AffineMethod kMethod, bool kAligned>
__global__ void __launch_bounds__(kThreads) affine_map(const float* a, const float* b, float* y, std::int64_t rows) {
  const std::int64_t first = std::int64_t{blockIdx.x} * kRowsPerBlock;
  const auto last = static_cast<unsigned>(min(rows - first, std::int64_t{kRowsPerBlock}) - 1);

  float mapped[kRowsPerThread];
#pragma unroll
  for (int i = 0; i < kRowsPerThread; ++i) {
    // Threads past the end repeat the last row, which keeps branches from coming between the loads.
    const unsigned row = min(i * kThreads + threadIdx.x, last);
    const float* vector = b + first + row / 3 * 3;
    mapped[i] = map_row<kMethod>(load_row<kAligned>(a + 4 * (first + row)),
                                 {__ldg(vector), __ldg(vector + 1), __ldg(vector + 2)});
  }
#pragma unroll
  for (int i = 0; i < kRowsPerThread; ++i) {
    const unsigned row = i * kThreads + threadIdx.x;
    if (row <= last) y[first + row] = mapped[i];
  }
}

template <bool kAligned>
auto kernel_for(AffineMethod method) {
  switch (method) {
    case AffineMethod::fma: return affine_map<AffineMethod::fma, kAligned>;
    case AffineMethod::nofma: return affine_map<AffineMethod::nofma, kAligned>;
    case AffineMethod::fma_reordered: return affine_map<AffineMethod::fma_reordered, kAligned>;
    default: return affine_map<AffineMethod::fp64, kAligned>;
  }
}

}  // namespace

void affine(const Affine& problem, Stream stream) {
  if (problem.batch < 0 || problem.batch > std::int64_t{1} << 38) {
    throw std::invalid_argument("the batch of an affine map must be from 0 to 2^38");
  }
  if (problem.batch == 0) return;
  if (problem.a == nullptr || problem.b == nullptr || problem.y == nullptr) {
    throw std::invalid_argument("a, b and y of an affine map must not be null");
  }
  const bool aligned = reinterpret_cast<std::uintptr_t>(problem.a) % sizeof(float4) == 0;
  const auto kernel = aligned ? kernel_for<true>(problem.method) : kernel_for<false>(problem.method);
  const std::int64_t rows = 3 * problem.batch;
  const Grid grid{dim3(ceil_div(rows, kRowsPerBlock)), kThreads, stream};
  grid.launch("launching an affine map", kernel, problem.a, problem.b, problem.y, rows);
}

}  // namespace ulpbench::kernels
