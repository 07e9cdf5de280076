// Copies k-tiles of a K-major operand into swizzled tiles with cp.async.
#pragma once

#include "kernels/gemm/ptx/shared.cuh"
#include "kernels/gemm/scheduler.hpp"

namespace ulpbench::kernels::ampere {

/// Eight neighbouring threads copy one row's 128 bytes. A row must end on a multiple of 16 bytes, or be padded
/// with zeros to one.
template <class Shape, int Rows>
class TileLoader {
 public:
  __device__ TileLoader(const Operand& operand, const Work& work, int first_row)
      : operand_(operand),
        start_(operand.data + work.batch * Policy::kPlanes * operand.matrix_bytes +
               (first_row + row()) * operand.pitch_bytes + std::int64_t{work.k_begin} * size_of(Policy::kElement) +
               unit() * 16),
        pitch_units_(operand.pitch_bytes / 16),
        rows_left_(operand.rows - first_row - row()),
        k_tiles_(ceil_div(work.k_end - work.k_begin - unit() * (Policy::kTileK / 8), Policy::kTileK)) {}

  /// Starts the copies of a k-tile. With `MindEdges` it writes zeros past the last row and past K.
  template <bool MindEdges>
  __device__ void load(ptx::SharedAddress tile, unsigned k_tile, int plane) const {
    constexpr int kRowsAtOnce = Shape::kThreads / 8;
    const int rows = static_cast<int>(k_tile) < k_tiles_ ? rows_left_ : 0;
    const std::byte* from = ptx::offset_by(start_ + plane * operand_.matrix_bytes, k_tile, kKTileBytes);
#pragma unroll
    for (int i = 0; i < Rows; i += kRowsAtOnce) {
      ptx::copy_16_async(tile + ptx::swizzled(row(), unit()) + i * kKTileBytes,
                         i == 0 ? from : ptx::offset_by(from, pitch_units_, i * 16), !MindEdges || i < rows);
    }
  }

 private:
  using Policy = Shape::Policy;
  __device__ static int row() { return threadIdx.x / 8; }
  __device__ static int unit() { return threadIdx.x % 8; }

  const Operand& operand_;
  const std::byte* start_;
  std::uint32_t pitch_units_;
  int rows_left_;
  int k_tiles_;  // Those that reach this thread's unit.
};

}  // namespace ulpbench::kernels::ampere
