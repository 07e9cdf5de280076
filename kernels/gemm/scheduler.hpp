// Numbers the tiles of a batch of products, in an order that is kind to L2.
#pragma once

#include <algorithm>

#include "kernels/gemm/stages.hpp"
#include "kernels/runtime/integers.hpp"

namespace ulpbench::kernels {

/// One part of K of one tile.
struct Work {
  int batch;
  int output_matrix;
  int row;
  int column;
  int k_begin;
  int k_end;
  bool run_is_straight;  ///< All tiles of its run lie in one column.
};

/// Tiles go down a band of rows, and then on to the next column, so the tiles that run together form a rough
/// square and share most of their operands. Every other band runs backwards, to start on columns still in L2.
///
/// They are handed out in runs of `run` tiles, one for each block that would share B. A run may turn into the next
/// column. A matrix's last run is filled up with its last tile.
class Scheduler {
 public:
  constexpr Scheduler(const Mainloop& job, TileShape tile, unsigned run = 1)
      : tile_(tile), run_(run), k_(job.k), k_per_split_(job.k_per_split) {
    const unsigned tiles_m = ceil_div(job.a.rows, tile.m);
    const unsigned tiles_n = ceil_div(job.b.rows, tile.n);
    const unsigned height =
        tiles_m * tiles_n <= kNominalSms ? tiles_m : std::min<unsigned>(kBandRows / tile.m, tiles_m);
    tiles_n_ = tiles_n;
    last_tile_ = tiles_m * tiles_n_ - 1;
    matrix_runs_ = Divisor(last_tile_ / run + 1);
    count_ = matrix_runs_.value() * job.splits * job.batch;
    last_band_ = (tiles_m - 1) / height;
    splits_ = Divisor(job.splits);
    band_tiles_ = Divisor(height * tiles_n_);
    height_ = Divisor(height);
    last_height_ = Divisor(tiles_m - last_band_ * height);
  }

  /// Of runs.
  constexpr unsigned count() const { return count_; }

  constexpr TileShape tile() const { return tile_; }
  constexpr int k() const { return k_; }

  /// If there is one matrix with one band, and no run turns, the runs in each column. Otherwise zero.
  constexpr unsigned runs_in_column() const {
    const bool is_plain = count_ == matrix_runs_.value() && last_band_ == 0 && height_.value() % run_ == 0;
    return is_plain ? height_.value() / run_ : 0;
  }

  /// The tensor cores stand still while this runs, hence the prepared divisors.
  constexpr Work operator()(unsigned index, unsigned in_run = 0) const {
    const auto [matrix, run] = matrix_runs_.divide(index);
    in_run = std::min(in_run, last_tile_ - run * run_);
    const auto [batch, split] = splits_.divide(matrix);
    const auto [band, in_band] = band_tiles_.divide(run * run_ + in_run);
    const Divisor& height = band == last_band_ ? last_height_ : height_;
    const auto [across, down] = height.divide(in_band);
    const int k_begin = static_cast<int>(split) * k_per_split_;
    return {.batch = static_cast<int>(batch),
            .output_matrix = static_cast<int>(matrix),
            .row = static_cast<int>(band * height_.value() + down) * tile_.m,
            .column = static_cast<int>(band % 2 == 0 ? across : tiles_n_ - 1 - across) * tile_.n,
            .k_begin = k_begin,
            .k_end = k_begin + std::min(k_per_split_, k_ - k_begin),
            .run_is_straight = down >= in_run && down - in_run + run_ <= height.value()};
  }

 private:
  static constexpr int kBandRows = 2048;

  TileShape tile_;
  unsigned run_;
  int k_;
  int k_per_split_;
  unsigned tiles_n_ = 0;
  unsigned last_tile_ = 0;
  unsigned count_ = 0;
  unsigned last_band_ = 0;
  Divisor splits_;
  Divisor matrix_runs_;
  Divisor band_tiles_;
  Divisor height_;  // Of a band, in tiles.
  Divisor last_height_;
};

}  // namespace ulpbench::kernels
