// Copies slices of a K-major operand into swizzled tiles with cp.async.
#pragma once

#include "kernels/gemm/ptx/shared.cuh"
#include "kernels/gemm/stages.hpp"

namespace ulpbench::kernels::ampere {

/// Eight neighbouring threads copy one row's 128 bytes. Past the last row and the end of K they write zeros.
template <int Rows, int Threads>
class SliceLoader {
 public:
  __device__ SliceLoader(const Operand& operand, int matrix, int first_row, std::int64_t first_byte,
                         std::int64_t end_byte)
      : operand_(operand),
        start_(operand.data + matrix * operand.matrix_bytes + (first_row + row()) * operand.pitch_bytes + first_byte +
               unit() * 16),
        rows_left_(operand.rows - first_row - row()),
        bytes_(end_byte - first_byte - unit() * 16) {}

  __device__ void load(ptx::SharedAddress tile, int slice, int plane) const {
    const std::int64_t offset = std::int64_t{slice} * kSliceBytes;
    const int valid_bytes = offset + 16 <= bytes_ ? 16 : offset < bytes_ ? bytes_ - offset : 0;
    const std::byte* from = start_ + plane * operand_.matrix_bytes + offset;
#pragma unroll
    for (int i = 0; i < Rows; i += kRowsAtOnce, from += kRowsAtOnce * operand_.pitch_bytes) {
      ptx::copy_16_async(tile + ptx::swizzled(row(), unit()) + i * kSliceBytes, from, i < rows_left_ ? valid_bytes : 0);
    }
  }

 private:
  static constexpr int kRowsAtOnce = Threads / 8;
  __device__ static int row() { return threadIdx.x / 8; }
  __device__ static int unit() { return threadIdx.x % 8; }

  const Operand& operand_;
  const std::byte* start_;
  int rows_left_;
  std::int64_t bytes_;
};

}  // namespace ulpbench::kernels::ampere
