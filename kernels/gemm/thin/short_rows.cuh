// A thin fp16x3 product whose K is so short that a warp holds 16 whole rows in its registers.
//
// Each block first splits the short operand into shared memory. From then on its warps work alone: one loads a tile
// of the long operand, finds the rows' scales with two shuffles, splits the tile, multiplies it with every band of the
// short operand, and stores the results straight from the accumulators.
#pragma once

#include <algorithm>

#include "kernels/gemm/thin/guard.cuh"
#include "kernels/runtime/grid.cuh"
#include "kernels/runtime/integers.hpp"

namespace ulpbench::kernels::thin {

constexpr int kShortRowsWarps = 8;

/// Two bands of the short operand, split. Their 16 rows are dealt out in pairs, so that a lane's two results from
/// each band are four neighbours.
template <int Steps>
struct BandPair {
  BandFragment fragments[2][Steps][32];
  float inverse_scales[16];

  __device__ void fill(int band, const ThinProduct& job, int matrix, int first_row) {
    const int row = lane_row() / 2 * 4 + band * 2 + lane_row() % 2;
    RowShare<Steps> share;
    share.load_whole(job.short_operand, matrix, first_row + row, job.k);
    const Scale scale(share.largest());
#pragma unroll
    for (int i = 0; i < Steps; ++i) fragments[band][i][threadIdx.x % 32] = split(share.steps[i], scale);
    if (lane_in_row() == 0) inverse_scales[row] = scale.inverse();
  }

  __device__ void multiply(const TileFragment (&tile)[Steps], bool long_is_b, float (&totals)[2][4]) const {
    constexpr int kAtOnce = Steps < kSteps ? Steps : kSteps;
#pragma unroll
    for (int first = 0; first < Steps; first += kAtOnce) {
      BandFragment bands[2][kAtOnce];
#pragma unroll
      for (int i = 0; i < 2 * kAtOnce; ++i) bands[i % 2][i / 2] = fragments[i % 2][first + i / 2][threadIdx.x % 32];
      float partials[2][4] = {};
      multiply_k_tile(partials, tile + first, bands, long_is_b);
#pragma unroll
      for (int i = 0; i < 8; ++i) totals[i / 4][i % 4] = __fadd_rn(totals[i / 4][i % 4], partials[i / 4][i % 4]);
    }
  }

  /// Σ|a||b| of the high parts.
  __device__ void add_magnitudes(const TileFragment (&tile)[Steps], float (&sums)[2][4]) const {
    constexpr std::uint32_t kNoSigns = 0x7fff7fff;
#pragma unroll
    for (int step = 0; step < Steps; ++step) {
      std::uint32_t of_tile[4];
#pragma unroll
      for (int i = 0; i < 4; ++i) of_tile[i] = tile[step].planes[0][i] & kNoSigns;
#pragma unroll
      for (int band = 0; band < 2; ++band) {
        const std::uint32_t* high = fragments[band][step][threadIdx.x % 32].planes[0];
        const std::uint32_t of_band[2]{high[0] & kNoSigns, high[1] & kNoSigns};
        ptx::mma<Element::fp16>(sums[band], of_tile, of_band);
      }
    }
  }
};

/// Stores the products of a row of the long operand with four neighbouring rows of the short one.
__device__ inline void store_four(const ThinProduct& job, ResultIndex place, const Packet<float, 4>& results) {
  if (place.row >= job.long_operand.rows || place.column >= job.short_operand.rows) return;
  if (!job.long_is_b && is_aligned(job.output) && place.column + 4 <= job.short_operand.rows) {
    return store_results(job.output, place, results);
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) store_one(job, place.matrix, place.row, place.column + i, results.values[i]);
}

/// About one result in a few thousand cancels too far to vouch for itself. The tensor cores then add the magnitudes of
/// its pair of bands, which clears nearly all. The whole warp must call this.
template <int Steps>
__device__ void guard_tile(const ThinProduct& job, ResultIndex corner, const TileFragment (&tile)[Steps],
                           const Scale (&scales)[2], const BandPair<Steps>* pairs, unsigned suspect_pairs) {
  const auto long_inverse = [&](int i) { return i % 8 < 4 ? scales[0].inverse() : scales[1].inverse(); };
  const auto short_inverse = [&](int pair, int i) { return pairs[pair].inverse_scales[lane_in_row() * 4 + i % 4]; };
  std::uint64_t in_doubt = 0;  // A byte for each pair, with a bit for each of this lane's results.
  for (; suspect_pairs != 0; suspect_pairs &= suspect_pairs - 1) {
    const int pair = __ffs(suspect_pairs) - 1;
    float magnitudes[2][4] = {};
    pairs[pair].add_magnitudes(tile, magnitudes);
#pragma unroll
    for (int i = 0; i < 8; ++i) {
      if (is_in_doubt(magnitudes[i % 4 / 2][i / 4 * 2 + i % 2], job.k, long_inverse(i), short_inverse(pair, i))) {
        in_doubt |= std::uint64_t{1} << (pair * 8 + i);
      }
    }
  }
  for (; in_doubt != 0; in_doubt &= in_doubt - 1) {
    const int i = __ffsll(in_doubt) - 1;
    guard_element<Steps == 16 ? 2 : 4>(job, corner.matrix, corner.row + i / 4 % 2 * 8 + lane_row(),
                                       i / 8 * 16 + lane_in_row() * 4 + i % 4, long_inverse(i),
                                       short_inverse(i / 8, i));
  }
  __syncwarp();
}

template <int Steps, int BlocksPerSm>
__global__ void __launch_bounds__(kShortRowsWarps * 32, BlocksPerSm)
    short_rows_gemm(const __grid_constant__ ThinProduct job) {
  constexpr bool kLoadsAhead = Steps <= 4;  // Longer rows leave no registers for the next tile.
  extern __shared__ __align__(128) std::byte shared[];
  auto* pairs = reinterpret_cast<BandPair<Steps>*>(shared);
  const int pair_count = ceil_div(job.short_operand.rows, 16);
  const int matrix = blockIdx.y;
  const int warp = threadIdx.x / 32;
  const int tiles = ceil_div(job.long_operand.rows, kTileRows);
  const int stride = gridDim.x * kShortRowsWarps;

  RowShare<Steps> rows[2];
  const auto load = [&](int tile) {
    const int row = min(tile, tiles) * kTileRows + lane_row();
    rows[0].load_whole(job.long_operand, matrix, row, job.k);
    rows[1].load_whole(job.long_operand, matrix, row + 8, job.k);
  };
  int tile = blockIdx.x * kShortRowsWarps + warp;
  if (kLoadsAhead) load(tile);
  for (int band = warp; band < 2 * pair_count; band += kShortRowsWarps)
    pairs[band / 2].fill(band % 2, job, matrix, band / 2 * 16);
  if (!kLoadsAhead) load(tile);
  __syncthreads();

  for (; tile < tiles; tile += stride) {
    const Scale scales[2]{Scale(rows[0].largest()), Scale(rows[1].largest())};
    TileFragment fragments[Steps];
#pragma unroll
    for (int i = 0; i < Steps; ++i) fragments[i] = split(rows[0].steps[i], scales[0], rows[1].steps[i], scales[1]);
    if (kLoadsAhead) load(tile + stride);
    unsigned suspect_pairs = 0;
#pragma unroll 1
    for (int pair = 0; pair < pair_count; ++pair) {
      float totals[2][4] = {};
      pairs[pair].multiply(fragments, job.long_is_b, totals);
      const auto inverses = load_aligned<4>(pairs[pair].inverse_scales + lane_in_row() * 4);
      bool is_suspect = false;
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        Packet<float, 4> results;
#pragma unroll
        for (int i = 0; i < 4; ++i) {
          const float total = totals[i / 2][half * 2 + i % 2];
          results.values[i] = unscale(total, scales[half].inverse(), inverses.values[i]);
          is_suspect |= !(fabsf(total) >= ample_magnitude(job.k)) && inverses.values[i] > 0.0f;
        }
        store_four(job, {matrix, tile * kTileRows + half * 8 + lane_row(), pair * 16 + lane_in_row() * 4}, results);
      }
      if (is_suspect) suspect_pairs |= 1 << pair;
    }
    guard_tile(job, {matrix, tile * kTileRows}, fragments, scales, pairs, __reduce_or_sync(~0u, suspect_pairs));
    if (!kLoadsAhead) load(tile + stride);
  }
}

template <int Steps, int BlocksPerSm>
void launch_short_rows(const ThinProduct& job, Stream stream) {
  const int needed = ceil_div(job.long_operand.rows, kTileRows * kShortRowsWarps);
  const int blocks = std::clamp(multiprocessor_count() * BlocksPerSm / job.batch, 1, needed);
  constexpr int kSharedBytes = kMostRowsBesideShortRows / 16 * sizeof(BandPair<Steps>);
  const Grid grid{dim3(blocks, job.batch), kShortRowsWarps * 32, stream, kSharedBytes};
  grid.launch("launching the thin product", short_rows_gemm<Steps, BlocksPerSm>, job);
}

}  // namespace ulpbench::kernels::thin
