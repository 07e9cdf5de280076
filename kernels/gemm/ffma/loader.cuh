// Copies fp32 operands into pipeline stages with cp.async.
#pragma once

#include "kernels/gemm/ptx/shared.cuh"
#include "kernels/gemm/scheduler.hpp"

namespace ulpbench::kernels::cuda_cores {

/// Copies one operand's part of each stage in turn, with k outermost. Neighbouring lanes read neighbouring floats.
/// With `AnyLayout` the operand may also lie the other way round, and is then read more slowly.
template <class Shape, int Rows, bool KMajor, bool AnyLayout = false>
class Loader {
 public:
  __device__ Loader(const Operand& operand, const Work& work, int first_row)
      : row_bytes_((AnyLayout ? operand.k_major : KMajor) ? operand.pitch_bytes : 4),
        k_bytes_((AnyLayout ? operand.k_major : KMajor) ? 4 : operand.pitch_bytes),
        from_(operand.data + work.batch * operand.matrix_bytes + offset(first_row + row(), work.k_begin + k())),
        rows_left_(operand.rows - first_row - row()),
        k_left_(work.k_end - work.k_begin - k()) {}

  __device__ void load_next(ptx::SharedAddress stage) {
    const ptx::SharedAddress to = stage + (k() * Shape::kLineFloats + row()) * 4;
#pragma unroll
    for (int i = 0; i < Rows; i += kRowsAtOnce) {
#pragma unroll
      for (int j = 0; j < Shape::kDepth; j += kKAtOnce) {
        ptx::copy_4_async(to + (j * Shape::kLineFloats + i) * 4, from_ + offset(i, j), i < rows_left_ && j < k_left_);
      }
    }
    from_ += offset(0, Shape::kDepth);
    k_left_ -= Shape::kDepth;
  }

 private:
  static constexpr int kKAtOnce = KMajor ? 8 : Shape::kThreads / 32;
  static constexpr int kRowsAtOnce = Shape::kThreads / kKAtOnce;
  __device__ static int k() { return KMajor ? threadIdx.x % kKAtOnce : threadIdx.x / kRowsAtOnce; }
  __device__ static int row() { return KMajor ? threadIdx.x / kKAtOnce : threadIdx.x % kRowsAtOnce; }
  __device__ std::int64_t offset(std::int64_t rows, std::int64_t ks) const { return rows * row_bytes_ + ks * k_bytes_; }

  std::int64_t row_bytes_;
  std::int64_t k_bytes_;
  const std::byte* from_;
  int rows_left_;
  int k_left_;
};

/// The same for an aligned K-major operand that keeps its layout, 16 bytes at a time. K must be a multiple of 4.
template <class Shape, int Rows>
class RowLoader {
 public:
  __device__ RowLoader(const Operand& operand, const Work& work, int first_row)
      : pitch_(operand.pitch_bytes),
        from_(operand.data + work.batch * operand.matrix_bytes + (first_row + row()) * pitch_ +
              std::int64_t{work.k_begin + k()} * 4),
        rows_left_(operand.rows - first_row - row()),
        k_left_(work.k_end - work.k_begin - k()) {}

  __device__ void load_next(ptx::SharedAddress stage) {
    const ptx::SharedAddress to = stage + (row() * Shape::kRowFloats + k()) * 4;
    const int rows = k_left_ > 0 ? rows_left_ : 0;
#pragma unroll
    for (int i = 0; i < Rows; i += kRowsAtOnce) {
      ptx::copy_16_async(to + i * Shape::kRowFloats * 4, from_ + i * pitch_, i < rows);
    }
    from_ += Shape::kDepth * 4;
    k_left_ -= Shape::kDepth;
  }

 private:
  static constexpr int kThreadsInRow = Shape::kDepth / 4;
  static constexpr int kRowsAtOnce = Shape::kThreads / kThreadsInRow;
  static_assert(Rows % kRowsAtOnce == 0, "every thread makes the same number of copies");
  __device__ static int k() { return threadIdx.x % kThreadsInRow * 4; }
  __device__ static int row() { return threadIdx.x / kThreadsInRow; }

  std::int64_t pitch_;
  const std::byte* from_;
  int rows_left_;
  int k_left_;
};

}  // namespace ulpbench::kernels::cuda_cores
