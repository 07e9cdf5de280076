// Moves the k-tiles of an operand to shared memory as doubles. There they keep the operand's own layout.
#pragma once

#include "kernels/gemm/ptx/shared.cuh"
#include "kernels/gemm/scheduler.hpp"

namespace ulpbench::kernels::dmma {

inline constexpr int kTileK = 16;
/// Doubles after each line in shared memory. Half a warp reads 4 neighbours of 4 lines, and so meets every bank once.
inline constexpr int kPadding = 4;

/// From one value of a k-tile in shared memory to the next, in doubles.
struct Strides {
  __device__ Strides(const Operand& operand, int rows)
      : row(operand.k_major ? kTileK + kPadding : 1), k(operand.k_major ? 1 : rows + kPadding) {}

  int row;
  int k;
};

/// A thread's share of each k-tile: `Width` neighbours in memory, from each of several lines.
template <class Stored, int Width, int Rows, int Threads>
class Share {
 public:
  static constexpr int kAccesses = Rows * kTileK / Width / Threads;

  __device__ Share(const Operand& operand, const Work& work, int first_row) : k_major_(operand.k_major) {
    const int length = k_major_ ? kTileK : Rows;
    const int line = k_major_ ? threadIdx.x * Width / kTileK : threadIdx.x * Width / Rows;
    const int in_line = threadIdx.x * Width - line * length;
    const int row = first_row + (k_major_ ? line : in_line);
    const int k = work.k_begin + (k_major_ ? in_line : line);
    from_ = operand.data + work.batch * operand.matrix_bytes + (k_major_ ? row : k) * operand.pitch_bytes +
            (k_major_ ? k : row) * std::int64_t{sizeof(Stored)};
    pitch_bytes_ = operand.pitch_bytes;
    rows_left_ = operand.rows - row;
    k_left_ = work.k_end - k;
    place_ = line * (length + kPadding) + in_line;
  }

  /// Calls `visit(access, address, how many of its values exist)` on the next k-tile.
  __device__ void for_next_tile(auto visit) {
    const int lines_left = k_major_ ? rows_left_ : k_left_;
    const int values = min(max(k_major_ ? k_left_ : rows_left_, 0), Width);
    const std::byte* from = from_;
#pragma unroll
    for (int i = 0; i < kAccesses; ++i, from += lines_at_once() * pitch_bytes_) {
      visit(i, reinterpret_cast<const Stored*>(from), i * lines_at_once() < lines_left ? values : 0);
    }
    from_ += k_major_ ? kTileK * std::int64_t{sizeof(Stored)} : kTileK * pitch_bytes_;
    k_left_ -= kTileK;
  }

  __device__ int place_of(int access) const {
    constexpr int kValuesAtOnce = Threads * Width;
    return place_ + access * (kValuesAtOnce + lines_at_once() * kPadding);
  }

 private:
  __device__ int lines_at_once() const { return k_major_ ? Threads * Width / kTileK : Threads * Width / Rows; }

  bool k_major_;
  const std::byte* from_;
  std::int64_t pitch_bytes_;
  int rows_left_;
  int k_left_;
  int place_;
};

/// For doubles that are aligned to 16 bytes: cp.async.
struct Copying {
  template <int Rows, int Threads>
  struct Loader {
    __device__ Loader(Copying, const Operand& operand, const Work& work, int first_row)
        : share(operand, work, first_row) {}

    __device__ void fill(double* tile) {
      share.for_next_tile([&](int i, const double* from, int values) {
        asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(
                         ptx::shared_address(tile + share.place_of(i))),
                     "l"(from), "r"(values * 8)
                     : "memory");
      });
    }

    Share<double, 2, Rows, Threads> share;
  };
};

/// For any other operand: through registers, which hold the k-tile after the one that is written.
template <class Stored>
struct Widening {
  bool takes_magnitudes = false;

  template <int Rows, int Threads>
  struct Loader {
    __device__ Loader(Widening how, const Operand& operand, const Work& work, int first_row)
        : takes_magnitudes(how.takes_magnitudes), share(operand, work, first_row) {
      load();
    }

    __device__ void fill(double* tile) {
#pragma unroll
      for (int i = 0; i < share.kAccesses; ++i) {
        const auto value = static_cast<std::conditional_t<std::is_same_v<Stored, double>, double, float>>(held[i]);
        tile[share.place_of(i)] = takes_magnitudes ? std::abs(value) : value;
      }
      load();
    }

    __device__ void load() {
      share.for_next_tile([&](int i, const Stored* from, int values) { held[i] = values > 0 ? *from : Stored{}; });
    }

    bool takes_magnitudes;
    Share<Stored, 1, Rows, Threads> share;
    Stored held[decltype(share)::kAccesses];
  };
};

}  // namespace ulpbench::kernels::dmma
