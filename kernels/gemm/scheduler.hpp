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
};

/// Tiles go down a band of rows, and then on to the next column, so the tiles that run together form a rough
/// square and share most of their operands. Every other band runs backwards, to start on columns still in L2.
class Scheduler {
 public:
  constexpr Scheduler(const Mainloop& job, TileShape tile, int band_rows = 2048)
      : tile_(tile),
        tiles_m_(ceil_div(job.a.rows, tile.m)),
        tiles_n_(ceil_div(job.b.rows, tile.n)),
        band_tiles_(std::min<unsigned>(band_rows / tile.m, tiles_m_)),
        splits_(job.splits),
        count_(tiles_m_ * tiles_n_ * splits_ * job.batch),
        k_(job.k),
        k_per_split_(job.k_per_split) {}

  constexpr unsigned count() const { return count_; }

  constexpr Work operator[](unsigned index) const {
    const unsigned matrix = index / (tiles_m_ * tiles_n_);
    const unsigned tile = index % (tiles_m_ * tiles_n_);
    const unsigned band = tile / (band_tiles_ * tiles_n_);
    const unsigned in_band = tile % (band_tiles_ * tiles_n_);
    const unsigned height = std::min(band_tiles_, tiles_m_ - band * band_tiles_);
    const unsigned column = band % 2 == 0 ? in_band / height : tiles_n_ - 1 - in_band / height;
    const int k_begin = static_cast<int>(matrix % splits_) * k_per_split_;
    return {.batch = static_cast<int>(matrix / splits_),
            .output_matrix = static_cast<int>(matrix),
            .row = static_cast<int>(band * band_tiles_ + in_band % height) * tile_.m,
            .column = static_cast<int>(column) * tile_.n,
            .k_begin = k_begin,
            .k_end = k_begin + std::min(k_per_split_, k_ - k_begin)};
  }

 private:
  TileShape tile_;
  unsigned tiles_m_;
  unsigned tiles_n_;
  unsigned band_tiles_;
  unsigned splits_;
  unsigned count_;
  int k_;
  int k_per_split_;
};

}  // namespace ulpbench::kernels
