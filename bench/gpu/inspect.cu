#include <algorithm>
#include <numeric>
#include <vector>

#include "bench/gpu/inspect.hpp"
#include "bench/runner/hash.hpp"
#include "kernels/runtime/integers.hpp"

namespace ulpbench::bench {
namespace {

constexpr int kThreads = 256;
/// A multiple of 256, so that the result is aligned as cudaMalloc would have it.
constexpr std::int64_t kBandBytes = 1 << 20;
constexpr std::uint8_t kBandByte = 0xa5;

unsigned blocks_for(std::int64_t size) { return std::clamp<std::int64_t>(kernels::ceil_div(size, kThreads), 1, 2048); }

__device__ std::int64_t first_index() { return blockIdx.x * kThreads + threadIdx.x; }
__device__ std::int64_t index_step() { return gridDim.x * kThreads; }

/// Every thread of the warp must call it.
__device__ void add_to(unsigned long long* total, unsigned long long part) {
  for (int distance = 16; distance > 0; distance /= 2) part += __shfl_xor_sync(~0U, part, distance);
  if (threadIdx.x % 32 == 0 && part != 0) atomicAdd(total, part);
}

__device__ void note(Outliers& found, std::int64_t index) {
  ++found.count;
  found.first = min(found.first, static_cast<unsigned long long>(index));
}

__device__ void publish(Outliers* total, const Outliers& found) {
  add_to(&total->count, found.count);
  if (found.count > 0) atomicMin(&total->first, found.first);
}

__global__ void count_damaged_bytes(const std::uint8_t* before, const std::uint8_t* after, unsigned long long* total) {
  const std::int64_t i = first_index();
  add_to(total, (before[i] != kBandByte) + (after[i] != kBandByte));
}

__global__ void hash_elements(DeviceArray array, unsigned long long* total) {
  unsigned long long sum = 0;
  for (std::int64_t i = first_index(); i < array.size; i += index_step()) sum += hash_term(array.data, array.type, i);
  add_to(total, sum);
}

__global__ void compare_elements(DeviceArray array, const void* expected, Outliers* total) {
  Outliers found;
  for (std::int64_t i = first_index(); i < array.size; i += index_step()) {
    if (canonical_bits(array.data, array.type, i) != canonical_bits(expected, array.type, i)) note(found, i);
  }
  publish(total, found);
}

__global__ void gather_elements(const std::byte* from, const std::int64_t* indices, std::int64_t count, int width,
                                std::byte* to) {
  for (std::int64_t i = first_index(); i < count * width; i += index_step()) {
    to[i] = from[indices[i / width] * width + i % width];
  }
}

// A block of the screen judges a tile of 32×32, and each thread 2×2 of it.
constexpr int kTile = 32;
constexpr int kHalf = kTile / 2;
constexpr int kDepth = Witness::kTermsPerMark;

__device__ double load(const void* data, DType type, std::int64_t index) {
  return type == DType::fp64 ? static_cast<const double*>(data)[index] : load_as_fp32(data, type, index);
}

/// Rows of A or columns of B, in one matrix of the batch.
struct Lines {
  const void* data;
  DType type;
  std::int64_t start;
  std::int64_t count;
  std::int64_t line_stride;
  std::int64_t k_stride;
};

/// One array for each member of a Factor. The padding spreads the stores over the banks.
struct FactorTile {
  double value[kDepth][kTile + 1];
  double square[kDepth][kTile + 1];
  float sign[kDepth][kTile + 1];

  __device__ Factor at(int k, int line) const { return {value[k][line], square[k][line], sign[k][line]}; }

  __device__ void fill(const Lines& lines, std::int64_t first_line, std::int64_t first_k, std::int64_t k_extent,
                       Conversion conversion, const Screen& screen) {
    for (int i = threadIdx.x; i < kDepth * kTile; i += kThreads) {
      const int k = i % kDepth;
      const int line = i / kDepth;
      const std::int64_t index = lines.start + (first_line + line) * lines.line_stride + (first_k + k) * lines.k_stride;
      const bool inside = first_line + line < lines.count && first_k + k < k_extent;
      const Factor factor = make_factor(inside ? load(lines.data, lines.type, index) : 0, conversion, screen);
      value[k][line] = factor.value;
      square[k][line] = factor.square;
      sign[k][line] = factor.sign;
    }
  }
};

__global__ void __launch_bounds__(kThreads, 2) screen_product(DeviceProduct product, Screen screen, Outliers* total) {
  __shared__ FactorTile a_tile;
  __shared__ FactorTile b_tile;
  const auto [batch, m, n, k] = product.extents;
  const std::int64_t tiles_across = kernels::ceil_div(n, kTile);
  const std::int64_t tiles_down = kernels::ceil_div(m, kTile);
  const std::int64_t matrix = blockIdx.x / (tiles_across * tiles_down);
  const std::int64_t top = blockIdx.x / tiles_across % tiles_down * kTile;
  const std::int64_t left = blockIdx.x % tiles_across * kTile;
  const bool k_last = product.layout == Layout::nt;
  const Lines a{product.a, product.operand_type, matrix * m * k, m, k, 1};
  const Lines b{product.b, product.operand_type, matrix * n * k, n, k_last ? k : 1, k_last ? 1 : n};
  const auto row_of = [](int element) -> int { return threadIdx.x / kHalf + element / 2 * kHalf; };
  const auto column_of = [](int element) -> int { return threadIdx.x % kHalf + element % 2 * kHalf; };

  Witness witnesses[4];
  for (std::int64_t first_k = 0; first_k < k; first_k += kDepth) {
    a_tile.fill(a, top, first_k, k, screen.a, screen);
    b_tile.fill(b, left, first_k, k, screen.b, screen);
    __syncthreads();
#pragma unroll 4
    for (int step = 0; step < kDepth; ++step) {
#pragma unroll
      for (int e = 0; e < 4; ++e) witnesses[e].add(a_tile.at(step, row_of(e)), b_tile.at(step, column_of(e)));
    }
#pragma unroll
    for (Witness& witness : witnesses) witness.mark(screen, first_k + kDepth < k ? first_k + kDepth : k, k);
    __syncthreads();
  }

  Outliers found;
#pragma unroll
  for (int e = 0; e < 4; ++e) {
    if (top + row_of(e) >= m || left + column_of(e) >= n) continue;
    const std::int64_t index = (matrix * m + top + row_of(e)) * n + left + column_of(e);
    if (!witnesses[e].admits(load(product.result, product.result_type, index), screen)) note(found, index);
  }
  publish(total, found);
}

}  // namespace

GuardedResult::GuardedResult(DType type, std::int64_t size)
    : memory_(size * size_of(type) + 2 * kBandBytes), array_{memory_.data() + kBandBytes, type, size} {}

void GuardedResult::poison() const {
  check(cudaMemset(memory_.data(), kBandByte, kBandBytes), "filling a guard band");
  check(cudaMemset(array_.data, 0xff, memory_.size() - 2 * kBandBytes), "poisoning the result");
  check(cudaMemset(memory_.data() + memory_.size() - kBandBytes, kBandByte, kBandBytes), "filling a guard band");
}

bool GuardedResult::bands_are_intact() const {
  auto* damaged = counter_.data<unsigned long long>();
  const auto* before = memory_.data<std::uint8_t>();
  check(cudaMemset(damaged, 0, sizeof *damaged), "checking the guard bands");
  count_damaged_bytes<<<kBandBytes / kThreads, kThreads>>>(before, before + memory_.size() - kBandBytes, damaged);
  check(cudaGetLastError(), "checking the guard bands");
  return download(damaged) == 0;
}

Outliers* Inspector::cleared_outliers() const {
  const Outliers none;
  upload(totals_.data(), std::as_bytes(std::span(&none, 1)));
  return totals_.data<Outliers>();
}

Hash Inspector::hash(const DeviceArray& array) const {
  unsigned long long* total = &cleared_outliers()->count;
  hash_elements<<<blocks_for(array.size), kThreads>>>(array, total);
  check(cudaGetLastError(), "hashing the result");
  return Hash{download(total)};
}

Outliers Inspector::compare(const DeviceArray& array, const void* expected) const {
  Outliers* total = cleared_outliers();
  compare_elements<<<blocks_for(array.size), kThreads>>>(array, expected, total);
  check(cudaGetLastError(), "comparing the result with its replay");
  return download(total);
}

Outliers Inspector::screen(const DeviceProduct& product, const Screen& screen) const {
  const auto [batch, m, n, k] = product.extents;
  Outliers* total = cleared_outliers();
  const auto blocks = static_cast<unsigned>(batch * kernels::ceil_div(m, kTile) * kernels::ceil_div(n, kTile));
  screen_product<<<blocks, kThreads>>>(product, screen, total);
  check(cudaGetLastError(), "screening the result");
  return download(total);
}

Tensor download(const DeviceArray& array, const Shape& shape) {
  Tensor tensor(array.type, shape);
  download(tensor.bytes(), array.data);
  return tensor;
}

Tensor download_selection(const DeviceArray& array, const Shape& shape, const Selection& selection) {
  if (selection.rows.empty()) return select(download(array, shape), selection);
  std::vector<std::int64_t> columns = selection.columns;
  if (columns.empty()) {
    columns.resize(shape.back());
    std::iota(columns.begin(), columns.end(), 0);
  }
  std::vector<std::int64_t> indices;
  for (const std::int64_t row : selection.rows) {
    for (const std::int64_t column : columns) indices.push_back(row * shape.back() + column);
  }
  const DeviceBuffer device_indices(std::as_bytes(std::span(indices)));
  const DeviceBuffer gathered(indices.size() * size_of(array.type));
  gather_elements<<<blocks_for(gathered.size()), kThreads>>>(static_cast<const std::byte*>(array.data),
                                                             device_indices.data<std::int64_t>(), std::ssize(indices),
                                                             size_of(array.type), gathered.data());
  check(cudaGetLastError(), "gathering the measured elements");
  return download({gathered.data(), array.type}, {std::ssize(selection.rows), std::ssize(columns)});
}

double download_element(const DeviceArray& array, std::int64_t index) {
  return download({static_cast<std::byte*>(array.data) + index * size_of(array.type), array.type}, {1}).at(0);
}

}  // namespace ulpbench::bench
