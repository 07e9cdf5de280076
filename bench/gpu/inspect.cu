#include <algorithm>
#include <numeric>
#include <vector>

#include "bench/gpu/inspect.hpp"
#include "bench/gpu/mismatches.cuh"
#include "bench/problem/hash.hpp"
#include "kernels/runtime/integers.hpp"
#include "reference/gemm/extents.hpp"

namespace ulpbench::bench {
namespace {

constexpr int kThreads = 256;
/// A multiple of 256, so that the result is aligned as cudaMalloc would have it.
constexpr std::int64_t kBandBytes = 1 << 20;
constexpr std::uint8_t kBandByte = 0xa5;

unsigned blocks_for(std::int64_t size) { return std::clamp<std::int64_t>(kernels::ceil_div(size, kThreads), 1, 2048); }

__device__ std::int64_t first_index() { return blockIdx.x * kThreads + threadIdx.x; }
__device__ std::int64_t index_step() { return gridDim.x * kThreads; }

__global__ void count_damaged_bytes(const std::uint8_t* before, const std::uint8_t* after, unsigned long long* total) {
  const std::int64_t i = first_index();
  add_to(total, (before[i] != kBandByte) + (after[i] != kBandByte));
}

__global__ void hash_elements(DeviceArray array, unsigned long long* total) {
  unsigned long long sum = 0;
  for (std::int64_t i = first_index(); i < array.size; i += index_step()) sum += hash_term(array.data, array.type, i);
  add_to(total, sum);
}

__global__ void count_nonfinite_elements(DeviceArray array, unsigned long long* total) {
  unsigned long long count = 0;
  for (std::int64_t i = first_index(); i < array.size; i += index_step())
    count += is_nonfinite(array.data, array.type, i);
  add_to(total, count);
}

__global__ void compare_elements(DeviceArray array, const void* expected, Mismatches* total) {
  Mismatches found;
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

}  // namespace

void GuardedResult::resize(DType type, std::int64_t size) {
  memory_.grow_to(size * size_of(type) + 2 * kBandBytes);
  array_ = {memory_.data() + kBandBytes, type, size};
}

void GuardedResult::poison() const {
  check(cudaMemset(memory_.data(), kBandByte, kBandBytes), "filling a guard band");
  check(cudaMemset(array_.data, 0xff, array_.size * size_of(array_.type)), "poisoning the result");
  check(cudaMemset(band_after(), kBandByte, kBandBytes), "filling a guard band");
}

bool GuardedResult::bands_are_intact() const {
  auto* damaged = counter_.data<unsigned long long>();
  const auto* after = reinterpret_cast<const std::uint8_t*>(band_after());
  check(cudaMemset(damaged, 0, sizeof *damaged), "checking the guard bands");
  count_damaged_bytes<<<kBandBytes / kThreads, kThreads>>>(memory_.data<std::uint8_t>(), after, damaged);
  check(cudaGetLastError(), "checking the guard bands");
  return download(damaged) == 0;
}

Mismatches* Inspector::cleared_mismatches() const {
  const Mismatches none;
  upload(totals_.data(), std::as_bytes(std::span(&none, 1)));
  return totals_.data<Mismatches>();
}

Hash Inspector::hash(const DeviceArray& array) const {
  unsigned long long* total = &cleared_mismatches()->count;
  hash_elements<<<blocks_for(array.size), kThreads>>>(array, total);
  check(cudaGetLastError(), "hashing the result");
  return Hash{download(total)};
}

std::int64_t Inspector::count_nonfinite(const DeviceArray& array) const {
  unsigned long long* total = &cleared_mismatches()->count;
  count_nonfinite_elements<<<blocks_for(array.size), kThreads>>>(array, total);
  check(cudaGetLastError(), "counting infinities and NaN");
  return static_cast<std::int64_t>(download(total));
}

Mismatches Inspector::compare(const DeviceArray& array, const void* expected) const {
  Mismatches* total = cleared_mismatches();
  compare_elements<<<blocks_for(array.size), kThreads>>>(array, expected, total);
  check(cudaGetLastError(), "comparing the result with its replay");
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
