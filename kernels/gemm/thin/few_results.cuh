// An fp16x3 product of up to 64x64 results with a very long K. Each value feeds so few products that writing both
// planes and reading them again would take longer than all the rest. So Prepare only measures the lines, and this
// kernel splits the stored values in registers. It leaves the guard what Prepare would have: the counts, and the high
// plane.
#pragma once

#include "kernels/gemm/guard/rule.cuh"
#include "kernels/gemm/ptx/shared.cuh"
#include "kernels/gemm/thin/fragments.cuh"

namespace ulpbench::kernels::thin {

/// A lane's share of one line. Several warps multiply each line, and one of them keeps its records.
class MeasuredLine {
 public:
  MeasuredLine() = default;
  __device__ MeasuredLine(const Packing& side, int row, bool keeps_records)
      : side_(&side), row_(row), keeps_records_(keeps_records && row < side.source.rows) {
    const std::int64_t line = blockIdx.y * side.source.rows + min(row, side.source.rows - 1);
    factor_ = inverse_of(side.scales[line]);
    counter_ = {side.ranges[line].largest, factor_};
  }

  __device__ void load(int k, int k_end) { values_.load(side_->source, blockIdx.y, row_, k, k_end); }

  __device__ BandFragment split(int k, int step) {
    const auto [x, y, z, w] = values_.steps[step];
    BandFragment fragment;
    fragment.set(0, x, y, factor_);
    fragment.set(1, z, w, factor_);
    if (keeps_records_) {
      counter_.count({x, y, z, w});
      std::byte* high = side_->planes + (blockIdx.y * 2 * side_->source.rows + row_) * side_->pitch_bytes;
      reinterpret_cast<uint2*>(high)[(k + step * kStepK) / 4 + lane_in_row()] = {fragment.planes[0][0],
                                                                                 fragment.planes[0][1]};
    }
    return fragment;
  }

  __device__ void finish() const {
    if (keeps_records_) counter_.add_to<4>(side_->ranges[blockIdx.y * side_->source.rows + row_]);
  }

 private:
  const Packing* side_;
  int row_;
  bool keeps_records_;
  float factor_;
  guard::Counter<Element::fp16> counter_;
  RowShare<kSteps> values_;
};

constexpr int kFewResultsThreads = 256;

/// The grid is parts × batch. A warp multiplies 16 rows of A with 32 columns of B.
__global__ void __launch_bounds__(kFewResultsThreads, 1)
    few_results_gemm(const __grid_constant__ Preparation job, const __grid_constant__ Output parts, int k_per_part) {
  constexpr int kBands = 4;
  constexpr int kPrefetchedK = 4 * kTileK;
  const int warp = threadIdx.x / 32;
  const int first_row = warp % 4 * kTileRows;
  const int first_column = warp / 4 * kBands * 8;
  MeasuredLine rows[2];
  MeasuredLine columns[kBands];
#pragma unroll
  for (int i = 0; i < 2; ++i) rows[i] = {job.a, first_row + i * 8 + lane_row(), warp / 4 == i};
#pragma unroll
  for (int j = 0; j < kBands; ++j) columns[j] = {job.b, first_column + j * 8 + lane_row(), warp % 4 == j};

  // Two threads ask L2 for each line's coming k-tiles.
  const Operand& ahead = warp < 4 ? job.a.source : job.b.source;
  const std::byte* line_ahead = ahead.data + blockIdx.y * ahead.matrix_bytes +
                                min(static_cast<int>(threadIdx.x) % 128 / 2, ahead.rows - 1) * ahead.pitch_bytes;
  const int k_begin = blockIdx.x * k_per_part;
  const int k_end = k_begin + min(k_per_part, job.k - k_begin);
  float totals[kBands][4] = {};
#pragma unroll 1
  for (int k = k_begin; k < k_end; k += kTileK) {
    if (const int next = k + kPrefetchedK + threadIdx.x % 2 * kTileK / 2; next < k_end) {
      ptx::prefetch_into_l2(line_ahead + next * sizeof(float));
    }
    for (MeasuredLine& line : rows) line.load(k, k_end);
    for (MeasuredLine& line : columns) line.load(k, k_end);
    TileFragment tile[kSteps];
    BandFragment bands[kBands][kSteps];
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      const BandFragment halves[] = {rows[0].split(k, step), rows[1].split(k, step)};
#pragma unroll
      for (int i = 0; i < 8; ++i) tile[step].planes[i / 4][i % 4] = halves[i % 2].planes[i / 4][i % 4 / 2];
#pragma unroll
      for (int j = 0; j < kBands; ++j) bands[j][step] = columns[j].split(k, step);
    }
    float partials[kBands][4] = {};
    multiply_k_tile(partials, tile, bands, false);
#pragma unroll
    for (int i = 0; i < kBands * 4; ++i) totals[i / 4][i % 4] = __fadd_rn(totals[i / 4][i % 4], partials[i / 4][i % 4]);
  }

  for (const MeasuredLine& line : rows) line.finish();
  for (const MeasuredLine& line : columns) line.finish();
#pragma unroll
  for (int i = 0; i < kBands * 4; ++i) {
    const ResultIndex place{static_cast<int>(blockIdx.y * gridDim.x + blockIdx.x),
                            first_row + i % 4 / 2 * 8 + lane_row(),
                            first_column + i / 4 * 8 + lane_in_row() * 2 + i % 2};
    if (place.row < parts.rows && place.column < parts.columns) store_result(parts, place, totals[i / 4][i % 4]);
  }
}

}  // namespace ulpbench::kernels::thin
