// The first stage: each line's largest value, norm and lowest bit, and from those the number of moduli.
#include <algorithm>
#include <bit>
#include <climits>

#include "kernels/gemm/residues/remainders.cuh"
#include "kernels/gemm/residues/stages.hpp"
#include "kernels/gemm/residues/stored_line.cuh"
#include "kernels/runtime/grid.cuh"
#include "kernels/runtime/integers.hpp"

namespace ulpbench::kernels::residues {
namespace {

constexpr int kThreads = 256;
constexpr int kLoadsAtOnce = 8;

__shared__ std::int64_t lane_values[kThreads];

/// Gives each lane of a line the combination of all their values. Every thread of the block must call it.
__device__ std::int64_t across_line(const Seat& seat, std::int64_t value, auto combine) {
#pragma unroll
  for (int step = 1; step < 32; step *= 2) {
    if ((seat.lane_bits & step) != 0) value = combine(value, __shfl_xor_sync(~0U, value, step));
  }
  __syncthreads();  // Waits until all threads have read the previous call's values.
  lane_values[threadIdx.x] = value;
  __syncthreads();
#pragma unroll
  for (int step = 32; step < kThreads; step += 32) {
    if ((seat.lane_bits & step) == step) value = combine(value, lane_values[threadIdx.x ^ step]);
  }
  return value;
}

/// The norm's unit follows from the largest value, so a line is read twice: the second time from the cache, if it fits.
template <class Stored>
__device__ Line measure(const StoredLine<Stored>& stored, int k, const Seat& seat) {
  using Real = StoredLine<Stored>::Real;
  using Field = Fields<Real>;
  const auto for_each_value = [&](auto visit) {
    for (std::int64_t first = seat.lane; first < k; first += kLoadsAtOnce * seat.lanes) {
      Real values[kLoadsAtOnce];
      stored.load(values, static_cast<int>(first), seat.lanes, k);
#pragma unroll
      for (int i = 0; i < kLoadsAtOnce; ++i) visit(values[i], static_cast<unsigned>(first) + i * seat.lanes);
    }
  };
  typename Field::Bits largest = 0;
  std::uint64_t occupied = 0;
  const int to_stretch = stretch_shift(k);
  for_each_value([&](Real number, unsigned at) {
    largest = std::max(largest, Field::magnitude(number));
    if (Field::magnitude(number) != 0) occupied |= std::uint64_t{1} << (at >> to_stretch);
  });
  Line line = line_with_largest<Real>(across_line(seat, largest, [](auto x, auto y) { return x > y ? x : y; }));

  int lowest = INT_MAX;
  if (line.content != Content::numbers) k = 0;
  for_each_value([&](Real number, unsigned) {
    const Value value = Field::value(number);
    line.squares += square_above(value, line.top);
    lowest = std::min(lowest, lowest_bit(value));
  });
  line.squares = across_line(seat, line.squares, [](auto x, auto y) { return x + y; });
  if constexpr (std::is_same_v<Real, float>) {  // Only `exact` needs these, and it takes no doubles.
    lowest = across_line(seat, lowest, [](auto x, auto y) { return x < y ? x : y; });
    line.occupied = across_line(seat, static_cast<std::int64_t>(occupied), [](auto x, auto y) { return x | y; });
    if (seat.lane == 0) line.moduli_to_hold = moduli_to_hold(line, lowest, bases());
  }
  return line;
}

__global__ void __launch_bounds__(kThreads, 4) measure_operand(const Job job, const Side side, int lines_in_block) {
  const Seat seat(side.stored, lines_in_block);
  const int product = blockIdx.y;
  const int row = blockIdx.x * lines_in_block + seat.line;
  const bool exists = row < side.stored.rows;
  with_operand_type(job.stored, [&]<class Stored>() {
    const Line line = measure(StoredLine<Stored>(side.stored, product, row), exists ? job.k : 0, seat);
    if (exists && seat.lane == 0) side.lines[product * side.stored.rows + row] = line;
  });
}

constexpr int kHistogramThreads = 1024;

__global__ void __launch_bounds__(kHistogramThreads)
    count_moduli(const Side a, const Side b, int products, ModuliChoice choice, int* chosen) {
  __shared__ ModuliHistogram of_a;
  __shared__ ModuliHistogram of_b;
  if (threadIdx.x <= kTooMany) of_a.lines[threadIdx.x] = of_b.lines[threadIdx.x] = 0;
  __syncthreads();
  const auto count = [&](const Side& side, ModuliHistogram& histogram) {
    for (int i = threadIdx.x; i < products * side.stored.rows; i += kHistogramThreads) {
      atomicAdd(&histogram.lines[side.lines[i].moduli_to_hold], 1);
    }
  };
  count(a, of_a);
  count(b, of_b);
  __syncthreads();
  if (threadIdx.x == 0) *chosen = max(choose_moduli(of_a, of_b, choice.usual), choice.fewest);
}

}  // namespace

void measure_lines(const Job& job, const Side& side, Stream stream) {
  // Each thread gets several rounds of loads. With fewer, the reduction across threads would cost as much as the loads.
  const int useful_lanes = static_cast<int>(std::bit_ceil(static_cast<unsigned>(job.k / (4 * kLoadsAtOnce))));
  const int lines = std::max(kThreads / useful_lanes, side.stored.k_major ? 1 : kLinesSideBySide);
  const Grid grid{dim3(ceil_div(side.stored.rows, lines), job.moduli.products), kThreads, stream};
  grid.launch("measuring an operand", measure_operand, job, side, lines);
}

void choose_moduli(const Job& job, const Side& a, const Side& b, ModuliChoice choice, int* chosen, Stream stream) {
  const Grid grid{dim3(1), kHistogramThreads, stream};
  grid.launch("choosing the moduli", count_moduli, a, b, job.moduli.products, choice, chosen);
}

}  // namespace ulpbench::kernels::residues
