// Compares every element of a product with the ReferenceSum of its terms.
#include "bench/gpu/mismatches.cuh"
#include "bench/ops/gemm/gpu/screen.hpp"
#include "kernels/runtime/integers.hpp"

namespace ulpbench::bench {
namespace {

// A block of the screen judges a tile of 32×32, and each thread 2×2 of it.
constexpr int kThreads = 256;
constexpr int kTile = 32;
constexpr int kHalf = kTile / 2;
constexpr int kDepth = ReferenceSum::kTermsPerMark;

__device__ double load(const void* data, DType type, std::int64_t index) {
  return type == DType::fp64 ? static_cast<const double*>(data)[index] : load_as_fp32(data, type, index);
}

/// One array for each member of a ScreenFactor. The padding spreads the stores over the banks.
struct FactorTile {
  double value[kDepth][kTile + 1];
  double size[kDepth][kTile + 1];
  float sign[kDepth][kTile + 1];
  int lowest[kDepth][kTile + 1];

  __device__ ScreenFactor at(int k, int line) const {
    return {value[k][line], size[k][line], sign[k][line], lowest[k][line]};
  }

  __device__ void fill(const StoredOperand& operand, std::int64_t matrix, std::int64_t first_line, std::int64_t first_k,
                       Conversion conversion, const Screen& screen) {
    for (int i = threadIdx.x; i < kDepth * kTile; i += kThreads) {
      const int k = i % kDepth;
      const int line = i / kDepth;
      const std::int64_t index = operand.index(matrix, first_line + line, first_k + k);
      const bool inside = first_line + line < operand.lines && first_k + k < operand.k;
      const ScreenFactor factor = make_factor(inside ? load(operand.data, operand.type, index) : 0, conversion, screen);
      value[k][line] = factor.value;
      size[k][line] = factor.size;
      lowest[k][line] = factor.lowest;
      sign[k][line] = factor.sign;
    }
  }
};

__global__ void __launch_bounds__(kThreads, 2) screen_product(DeviceProduct product, Screen screen, Mismatches* total) {
  __shared__ FactorTile a_tile;
  __shared__ FactorTile b_tile;
  const auto [batch, m, n, k] = product.extents;
  const std::int64_t tiles_across = kernels::ceil_div(n, kTile);
  const std::int64_t tiles_down = kernels::ceil_div(m, kTile);
  const std::int64_t matrix = blockIdx.x / (tiles_across * tiles_down);
  const std::int64_t top = blockIdx.x / tiles_across % tiles_down * kTile;
  const std::int64_t left = blockIdx.x % tiles_across * kTile;
  const auto row_of = [](int element) -> int { return threadIdx.x / kHalf + element / 2 * kHalf; };
  const auto column_of = [](int element) -> int { return threadIdx.x % kHalf + element % 2 * kHalf; };

  ReferenceSum sums[4];
  for (std::int64_t first_k = 0; first_k < k; first_k += kDepth) {
    a_tile.fill(product.stored(Operand::a), matrix, top, first_k, screen.a, screen);
    b_tile.fill(product.stored(Operand::b), matrix, left, first_k, screen.b, screen);
    __syncthreads();
#pragma unroll 4
    for (int step = 0; step < kDepth; ++step) {
#pragma unroll
      for (int e = 0; e < 4; ++e) sums[e].add(a_tile.at(step, row_of(e)), b_tile.at(step, column_of(e)));
    }
#pragma unroll
    for (ReferenceSum& sum : sums) sum.mark(screen, first_k + kDepth < k ? first_k + kDepth : k, k);
    __syncthreads();
  }

  Mismatches found;
#pragma unroll
  for (int e = 0; e < 4; ++e) {
    if (top + row_of(e) >= m || left + column_of(e) >= n) continue;
    const std::int64_t index = (matrix * m + top + row_of(e)) * n + left + column_of(e);
    if (!sums[e].admits(load(product.result, product.result_type, index), screen)) note(found, index);
  }
  publish(total, found);
}

}  // namespace

Mismatches screen_on_device(const DeviceProduct& product, const Screen& screen, const Inspector& inspector) {
  const auto [batch, m, n, k] = product.extents;
  Mismatches* total = inspector.cleared_mismatches();
  const auto blocks = static_cast<unsigned>(batch * kernels::ceil_div(m, kTile) * kernels::ceil_div(n, kTile));
  screen_product<<<blocks, kThreads>>>(product, screen, total);
  check(cudaGetLastError(), "screening the result");
  return download(total);
}

}  // namespace ulpbench::bench
