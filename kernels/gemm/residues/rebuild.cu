// The last stage: rebuilds each element's integer from its remainders, and rounds it. Where the bits that the operands
// lost could change that rounding, the element's warp computes the true dot product from the stored operands.
#include <type_traits>

#include "kernels/gemm/residues/remainders.cuh"
#include "kernels/gemm/residues/rounding.hpp"
#include "kernels/gemm/residues/stages.hpp"
#include "kernels/gemm/residues/stored_line.cuh"
#include "kernels/runtime/grid.cuh"

namespace ulpbench::kernels::residues {
namespace {

/// A thread block takes one 16x32 block of remainders, and each thread four bytes of it.
constexpr int kThreads = kBlockBytes / 4;

struct Panel {
  Job job;
  Side a;
  Side b;
  Output remainders;
  Output result;
};

__device__ Int128 sum_over_warp(Int128 value) {
  for (int step = 16; step > 0; step /= 2) {
    const Uint128 low = __shfl_xor_sync(~0U, static_cast<unsigned long long>(value), step);
    const Uint128 high = __shfl_xor_sync(~0U, static_cast<unsigned long long>(value >> 64), step);
    value += static_cast<Int128>(high << 64 | low);
  }
  return value;
}

/// Not inlined: it is seldom called, and its registers would cost every block.
__device__ __noinline__ std::uint64_t dot_in_warp(const Panel& panel, ResultIndex place) {
  LongDot dot;
  with_operand_type(panel.job.stored, [&]<class Stored>() {
    const StoredLine<Stored> row(panel.a.stored, place.matrix, place.row);
    const StoredLine<Stored> column(panel.b.stored, place.matrix, place.column);
    constexpr int kLoadsAtOnce = 4;
    const int k = panel.job.k;
    for (int first = threadIdx.x % 32; first < k; first += 32 * kLoadsAtOnce) {
      typename StoredLine<Stored>::Real x[kLoadsAtOnce];
      typename StoredLine<Stored>::Real y[kLoadsAtOnce];
      row.load(x, first, 32, k);
      column.load(y, first, 32, k);
#pragma unroll
      for (int i = 0; i < kLoadsAtOnce; ++i) dot.add(x[i], y[i]);
    }
  });
  dot.infinities = __reduce_or_sync(~0U, dot.infinities);
#pragma unroll 1
  for (Int128& bin : dot.bins) bin = sum_over_warp(bin);
  return dot.finish(encoding_of(panel.result.type));
}

template <Type Result>
__device__ void store_bits(const Output& result, ResultIndex place, std::uint64_t bits) {
  using Bits = std::conditional_t<Result == Type::fp64, std::uint64_t,
                                  std::conditional_t<Result == Type::fp32, std::uint32_t, std::uint16_t>>;
  std::byte* row = result.data + place.matrix * result.matrix_bytes + place.row * result.pitch_bytes;
  reinterpret_cast<Bits*>(row)[place.column] = static_cast<Bits>(bits);
}

/// Rebuilds the four integers whose remainders are this thread's four bytes.
__device__ void rebuild_integers(const Panel& panel, Int128 (&integers)[4]) {
  const Output& remainders = panel.remainders;
  const int count = count_in_use(panel.job.moduli);
  const std::int64_t step_bytes = panel.job.moduli.products * remainders.matrix_bytes;
  const std::byte* word =
      remainders.data + blockIdx.y * remainders.matrix_bytes + std::int64_t{blockIdx.x} * kBlockBytes + threadIdx.x * 4;
  std::uint32_t words[kMostModuli];
#pragma unroll
  for (int i = 0; i < kMostModuli; ++i, word += step_bytes) {
    words[i] = i < count ? *reinterpret_cast<const std::uint32_t*>(word) : 0;
  }
  const Basis& basis = bases()[count - 1];
  Rebuilding sums[4];
#pragma unroll
  for (int i = 0; i < kMostModuli; ++i) {
    if (i >= count) break;
#pragma unroll
    for (int byte = 0; byte < 4; ++byte) sums[byte].add(__byte_perm(words[i], 0, 0x4440 + byte), basis.weights[i]);
  }
#pragma unroll
  for (int byte = 0; byte < 4; ++byte) integers[byte] = sums[byte].finish(basis);
}

template <Type Result>
__global__ void __launch_bounds__(kThreads, 6) rebuild_result(const __grid_constant__ Panel panel) {
  Int128 integers[4];
  rebuild_integers(panel, integers);
  const Output& result = panel.result;
  const unsigned blocks_across = panel.remainders.columns / kBlockColumns;
  const ResultIndex corner{static_cast<int>(blockIdx.y), static_cast<int>(blockIdx.x / blocks_across) * kBlockRows,
                           static_cast<int>(blockIdx.x % blocks_across) * kBlockColumns};
  const auto place_of = [&](unsigned thread, int byte) {
    return ResultIndex{corner.matrix, corner.row + row_of_byte(thread * 4 + byte),
                       corner.column + column_of_byte(thread * 4 + byte)};
  };

  // A thread's four bytes are two columns of two rows. Past the edge the last line stands in, and nothing is stored.
  const auto line_of = [&](const Side& side, int line) -> const Line& {
    return side.lines[corner.matrix * side.stored.rows + min(line, side.stored.rows - 1)];
  };
  const ResultIndex first = place_of(threadIdx.x, 0);
  const ResultIndex last = place_of(threadIdx.x, 3);
  const Scaled rows[] = {Scaled(line_of(panel.a, first.row)), Scaled(line_of(panel.a, last.row))};
  const Scaled columns[] = {Scaled(line_of(panel.b, first.column)), Scaled(line_of(panel.b, last.column))};
  unsigned unsettled = 0;  // A bit for each byte.
#pragma unroll
  for (int byte = 0; byte < 4; ++byte) {
    const ResultIndex place = place_of(threadIdx.x, byte);
    if (place.row >= result.rows || place.column >= result.columns) continue;
    const Settled element = settle(integers[byte], rows[byte / 2], columns[byte % 2], encoding_of(Result));
    // Where `never_meet` holds, the true result is zero, and so is the dot product of the integers.
    if (element.is_settled || never_meet(line_of(panel.a, place.row), line_of(panel.b, place.column))) {
      store_bits<Result>(result, place, element.bits);
    } else {
      unsettled |= 1 << byte;
    }
  }

  const int lane = threadIdx.x % 32;
  for (unsigned lanes = 0; (lanes = __ballot_sync(~0U, unsettled != 0)) != 0;) {
    const int owner = __ffs(static_cast<int>(lanes)) - 1;
    const int byte = __ffs(static_cast<int>(__shfl_sync(~0U, unsettled, owner))) - 1;
    const ResultIndex place = place_of(threadIdx.x - lane + owner, byte);
    const std::uint64_t bits = dot_in_warp(panel, place);
    if (lane != owner) continue;
    store_bits<Result>(result, place, bits);
    unsettled &= unsettled - 1;
  }
}

/// The grid's second dimension is the modulus.
__global__ void __launch_bounds__(kThreads)
    add_panel_of_k(const Moduli moduli, std::uint32_t* total, const std::uint32_t* further) {
  if (static_cast<int>(blockIdx.y) >= count_in_use(moduli)) return;
  const std::int64_t word = (std::int64_t{blockIdx.y} * gridDim.x + blockIdx.x) * kThreads + threadIdx.x;
  std::int32_t sums[4];
#pragma unroll
  for (int byte = 0; byte < 4; ++byte) sums[byte] = (total[word] >> 8 * byte & 255) + (further[word] >> 8 * byte & 255);
  total[word] = modulus_at(blockIdx.y).remainders_of(sums);
}

}  // namespace

void add_remainders(const Job& job, const Output& total, const std::byte* further, Stream stream) {
  const Grid grid{dim3(job.moduli.products * total.matrix_bytes / kBlockBytes, job.moduli.most), kThreads, stream};
  grid.launch("adding a panel of K", add_panel_of_k, job.moduli, reinterpret_cast<std::uint32_t*>(total.data),
              reinterpret_cast<const std::uint32_t*>(further));
}

void rebuild(const Job& job, const Side& a, const Side& b, const Output& remainders, const Output& result,
             Stream stream) {
  const Grid grid{dim3(remainders.matrix_bytes / kBlockBytes, job.moduli.products), kThreads, stream};
  const auto kernel = result.type == Type::fp64   ? rebuild_result<Type::fp64>
                      : result.type == Type::fp32 ? rebuild_result<Type::fp32>
                      : result.type == Type::fp16 ? rebuild_result<Type::fp16>
                                                  : rebuild_result<Type::bf16>;
  grid.launch("rebuilding the result", kernel, Panel{job, a, b, remainders, result});
}

}  // namespace ulpbench::kernels::residues
