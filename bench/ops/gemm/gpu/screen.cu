// Holds every element of a product against the RunningBound of its terms.
#include "bench/gpu/mismatches.cuh"
#include "bench/ops/gemm/gpu/screen.hpp"
#include "kernels/runtime/integers.hpp"

namespace ulpbench::bench {
namespace {

// A block of the screen judges a tile of 32×32, and each thread 2×2 of it.
constexpr int kThreads = 256;
constexpr int kTile = 32;
constexpr int kHalf = kTile / 2;
constexpr int kDepth = RunningBound::kTermsPerMark;

__device__ double load(const void* data, DType type, std::int64_t index) {
  return type == DType::fp64 ? static_cast<const double*>(data)[index] : load_as_fp32(data, type, index);
}

/// Rows of A or columns of B, in one matrix of the batch.
struct StridedOperand {
  const void* data;
  DType type;
  std::int64_t start;
  std::int64_t count;
  std::int64_t line_stride;
  std::int64_t k_stride;
};

/// One array for each member of a ScreenFactor. The padding spreads the stores over the banks.
struct FactorTile {
  double value[kDepth][kTile + 1];
  double size[kDepth][kTile + 1];
  float sign[kDepth][kTile + 1];
  int lowest[kDepth][kTile + 1];

  __device__ ScreenFactor at(int k, int line) const {
    return {value[k][line], size[k][line], sign[k][line], lowest[k][line]};
  }

  __device__ void fill(const StridedOperand& lines, std::int64_t first_line, std::int64_t first_k,
                       std::int64_t k_extent, Conversion conversion, const Screen& screen) {
    for (int i = threadIdx.x; i < kDepth * kTile; i += kThreads) {
      const int k = i % kDepth;
      const int line = i / kDepth;
      const std::int64_t index = lines.start + (first_line + line) * lines.line_stride + (first_k + k) * lines.k_stride;
      const bool inside = first_line + line < lines.count && first_k + k < k_extent;
      const ScreenFactor factor = make_factor(inside ? load(lines.data, lines.type, index) : 0, conversion, screen);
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
  const bool a_k_last = has_k_last(Operand::a, product.layout);
  const bool b_k_last = has_k_last(Operand::b, product.layout);
  const StridedOperand a{product.a, product.operand_type, matrix * m * k, m, a_k_last ? k : 1, a_k_last ? 1 : m};
  const StridedOperand b{product.b, product.operand_type, matrix * n * k, n, b_k_last ? k : 1, b_k_last ? 1 : n};
  const auto row_of = [](int element) -> int { return threadIdx.x / kHalf + element / 2 * kHalf; };
  const auto column_of = [](int element) -> int { return threadIdx.x % kHalf + element % 2 * kHalf; };

  RunningBound bounds[4];
  for (std::int64_t first_k = 0; first_k < k; first_k += kDepth) {
    a_tile.fill(a, top, first_k, k, screen.a, screen);
    b_tile.fill(b, left, first_k, k, screen.b, screen);
    __syncthreads();
#pragma unroll 4
    for (int step = 0; step < kDepth; ++step) {
#pragma unroll
      for (int e = 0; e < 4; ++e) bounds[e].add(a_tile.at(step, row_of(e)), b_tile.at(step, column_of(e)));
    }
#pragma unroll
    for (RunningBound& bound : bounds) bound.mark(screen, first_k + kDepth < k ? first_k + kDepth : k, k);
    __syncthreads();
  }

  Mismatches found;
#pragma unroll
  for (int e = 0; e < 4; ++e) {
    if (top + row_of(e) >= m || left + column_of(e) >= n) continue;
    const std::int64_t index = (matrix * m + top + row_of(e)) * n + left + column_of(e);
    if (!bounds[e].admits(load(product.result, product.result_type, index), screen)) note(found, index);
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
