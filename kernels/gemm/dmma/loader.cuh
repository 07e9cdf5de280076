// Moves k-tiles of an operand to shared memory as doubles. They pass through registers, so one loader takes every
// stored type, layout and alignment.
#pragma once

#include "kernels/gemm/scheduler.hpp"

namespace ulpbench::kernels::dmma {

inline constexpr int kTileK = 16;
/// Doubles from one row to the next in shared memory. Half a warp reads or writes 4 rows by 4 of K, and so meets every
/// bank once.
inline constexpr int kPitch = kTileK + 4;

/// Each thread keeps one k, and steps through the rows.
template <class Stored, int Rows, int Threads>
class Loader {
 public:
  __device__ Loader(const Operand& operand, const Work& work, int first_row) {
    const int thread = threadIdx.x;
    // Neighbouring lanes read neighbours in memory.
    const int row = operand.k_major ? thread / 16 : thread % 4 + thread / 16 % 2 * 4 + thread / 128 * 8;
    const int k = operand.k_major ? thread % 16 : thread / 4 % 4 + thread / 32 % 4 * 4;
    const std::int64_t row_bytes = operand.k_major ? operand.pitch_bytes : sizeof(Stored);
    const std::int64_t k_bytes = operand.k_major ? sizeof(Stored) : operand.pitch_bytes;
    from_ =
        operand.data + work.batch * operand.matrix_bytes + (first_row + row) * row_bytes + (work.k_begin + k) * k_bytes;
    row_step_bytes_ = kRowsAtOnce * row_bytes;
    tile_step_bytes_ = kTileK * k_bytes;
    rows_left_ = operand.rows - first_row - row;
    k_left_ = work.k_end - work.k_begin - k;
    place_ = row * kPitch + k;
  }

  /// Starts loading the next k-tile, with zeros past the last row and past K.
  __device__ void load() {
    const int rows = k_left_ > 0 ? rows_left_ : 0;
    const std::byte* from = from_;
#pragma unroll
    for (int i = 0; i < kHeld; ++i, from += row_step_bytes_) {
      held_[i] = i * kRowsAtOnce < rows ? *reinterpret_cast<const Stored*>(from) : Stored{};
    }
    from_ += tile_step_bytes_;
    k_left_ -= kTileK;
  }

  __device__ void store(double* tile, auto transform) const {
#pragma unroll
    for (int i = 0; i < kHeld; ++i) {
      if constexpr (std::is_same_v<Stored, double>) {
        tile[place_ + i * kRowsAtOnce * kPitch] = transform(held_[i]);
      } else {
        tile[place_ + i * kRowsAtOnce * kPitch] = transform(static_cast<float>(held_[i]));
      }
    }
  }

 private:
  static_assert(Threads % 128 == 0, "four warps share out the k-tile of an operand that is not K-major");
  static constexpr int kRowsAtOnce = Threads / kTileK;
  static constexpr int kHeld = Rows / kRowsAtOnce;

  const std::byte* from_;
  std::int64_t row_step_bytes_;
  std::int64_t tile_step_bytes_;
  int rows_left_;
  int k_left_;
  int place_;
  Stored held_[kHeld];
};

}  // namespace ulpbench::kernels::dmma
