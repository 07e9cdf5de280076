// Scales each line, rounds it to integers, and writes their residues: one plane for each modulus.
//
// A dot product of integers is the same in any order. So the values of a k-tile may be permuted, as long as A and B get
// the same permutation: a thread reads every 16th value, which coalesces in both layouts, and writes its eight
// together.
#include <type_traits>

#include "kernels/gemm/residues/remainders.cuh"
#include "kernels/gemm/residues/stages.hpp"
#include "kernels/gemm/residues/stored_line.cuh"
#include "kernels/runtime/grid.cuh"
#include "kernels/runtime/integers.hpp"

namespace ulpbench::kernels::residues {
namespace {

constexpr int kValuesInThread = 8;
constexpr int kLanes = kKTileBytes / kValuesInThread;
constexpr int kThreads = kLanes * kLinesSideBySide;

/// Finding a line's scale costs about as much as one k-tile, so a block takes several.
constexpr int kSlicesInBlock = 4;

/// One thread's share of a k-tile, from `first` on. Values from `end` on count as zero. Returns what rounding lost.
template <class Stored>
__device__ unsigned round_values(const StoredLine<Stored>& stored, int first, int end, int shift,
                                 std::int64_t (&integers)[kValuesInThread]) {
  using Real = StoredLine<Stored>::Real;
  Real values[kValuesInThread];
  stored.load(values, first, kLanes, end);
  unsigned lost = 0;
#pragma unroll
  for (int i = 0; i < kValuesInThread; ++i) {
    const Rounded rounded = scale_and_round(Fields<Real>::value(values[i]), shift);
    integers[i] = rounded.integer;
    lost += rounded.lost;
  }
  return std::is_same_v<Real, float> ? lost : 0;  // `exact` takes no doubles.
}

__global__ void __launch_bounds__(kThreads, 8) encode_operand(const Job job, const Side side, const Planes planes) {
  const Seat seat(side.stored, kLinesSideBySide);
  const unsigned stretches = ceil_div(planes.k_padded, kSlicesInBlock * kKTileBytes);
  const unsigned groups = gridDim.x / stretches;
  // Neighbouring blocks read neighbouring memory too.
  const int stretch = side.stored.k_major ? blockIdx.x % stretches : blockIdx.x / groups;
  const int row = (side.stored.k_major ? blockIdx.x / stretches : blockIdx.x % groups) * kLinesSideBySide + seat.line;
  if (row >= side.stored.rows) return;
  const int product = blockIdx.y;
  const int count = count_in_use(job.moduli);

  // Other threads write the line's `shift` and `lost` meanwhile, so those are not read.
  Line& line = side.lines[product * side.stored.rows + row];
  const int k = line.content == Content::numbers ? job.k : 0;
  const int shift = shift_of({line.content, line.top, line.squares}, bases()[count - 1]);
  if (stretch == 0 && seat.lane == 0) line.shift = shift;

  const std::int64_t matrix_bytes = std::int64_t{planes.rows} * planes.pitch;
  std::byte* const start =
      planes.data + product * matrix_bytes + std::int64_t{row} * planes.pitch + seat.lane * kValuesInThread;
  const int begin = stretch * kSlicesInBlock * kKTileBytes;
  const int end = min(begin + kSlicesInBlock * kKTileBytes, planes.k_padded);
  unsigned long long lost = 0;
  with_operand_type(job.stored, [&]<class Stored>() {
    const StoredLine<Stored> stored(side.stored, product, row);
#pragma unroll 1
    for (int k_tile = begin; k_tile < end; k_tile += kKTileBytes) {
      std::int64_t integers[kValuesInThread];
      lost += round_values(stored, planes.k_begin + k_tile + seat.lane, k, shift, integers);
      std::byte* to = start + k_tile;
#pragma unroll 1
      for (int i = 0; i < count; ++i, to += job.moduli.products * matrix_bytes) {
        const Modulus& modulus = modulus_at(i);
        *reinterpret_cast<uint2*>(to) = {modulus.residues_of(integers), modulus.residues_of(integers + 4)};
      }
    }
  });
  if (job.is_exact() && lost != 0) atomicAdd(&line.lost, lost);
}

}  // namespace

void encode(const Job& job, const Side& side, const Planes& planes, Stream stream) {
  const int blocks =
      ceil_div(side.stored.rows, kLinesSideBySide) * ceil_div(planes.k_padded, kSlicesInBlock * kKTileBytes);
  const Grid grid{dim3(blocks, job.moduli.products), kThreads, stream};
  grid.launch("finding an operand's residues", encode_operand, job, side, planes);
}

}  // namespace ulpbench::kernels::residues
