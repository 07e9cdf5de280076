// Moves the k-tiles of an operand to shared memory as doubles.
//
// Every other instruction delays a DMMA. So the layout in shared memory is known at compile time, and a k-tile that
// lies wholly inside the operand is loaded with no test for edges.
#pragma once

#include <functional>

#include "kernels/gemm/ptx/shared.cuh"
#include "kernels/gemm/scheduler.hpp"

namespace ulpbench::kernels::dmma {

inline constexpr int kTileK = 16;
/// Doubles after each line in shared memory. Half a warp takes 4 neighbours of 4 lines, and so meets every bank once.
inline constexpr int kPadding = 4;

/// Where a value of a k-tile lies in shared memory.
template <int Rows, bool KMajor>
constexpr int place_of(int row, int k) {
  return KMajor ? row * (kTileK + kPadding) + k : k * (Rows + kPadding) + row;
}

/// A thread's way through an operand. In each k-tile it makes several accesses, `Step` rows or `Step` of K apart.
template <int Rows, int Accesses, int Step>
class Cursor {
 public:
  /// From the thread's first value in the tile.
  __device__ Cursor(const Operand& operand, int value_bytes, const Work& work, int first_row, int row, int k,
                    bool steps_along_k)
      : rows_left_(operand.rows - first_row - row), k_left_(work.k_end - work.k_begin - k) {
    const std::int64_t row_bytes = operand.k_major ? operand.pitch_bytes : value_bytes;
    k_bytes_ = operand.k_major ? value_bytes : operand.pitch_bytes;
    step_bytes_ = Step * (steps_along_k ? k_bytes_ : row_bytes);
    from_ = operand.data + work.batch * operand.matrix_bytes + (first_row + row) * row_bytes +
            (work.k_begin + k) * k_bytes_;
  }

  /// Calls `visit(access, address, rows left, K left)` on the next k-tile. Both counts are from the first access.
  __device__ void for_next_tile(auto mind_edges, auto visit) {
    const std::byte* from = from_;
#pragma unroll
    for (int i = 0; i < Accesses; ++i, from += step_bytes_) {
      visit(i, from, mind_edges ? rows_left_ : 2 * Rows, mind_edges ? k_left_ : 2 * kTileK);
    }
    from_ += kTileK * k_bytes_;
    k_left_ -= kTileK;
  }

 private:
  const std::byte* from_;
  std::int64_t k_bytes_;
  std::int64_t step_bytes_;
  int rows_left_;
  int k_left_;
};

/// Starts a copy of the first `bytes` of 16, and writes zeros for the rest.
__device__ inline void copy_first_async(ptx::SharedAddress to, const void* from, int bytes) {
  asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(bytes) : "memory");
}

/// For doubles that are aligned to 16 bytes: cp.async copies pairs, and the tile keeps the operand's layout.
template <bool KMajor>
struct Copying {
  static constexpr bool kKMajor = KMajor;

  template <int Rows, int Threads>
  class Loader {
   public:
    __device__ Loader(const Operand& operand, const Work& work, int first_row)
        : cursor_(operand, sizeof(double), work, first_row, row(), k(), !KMajor) {}

    __device__ void fetch(auto /*mind_edges*/) const {}

    __device__ void fill(double* tile, auto mind_edges, std::identity /*change*/) {
      const ptx::SharedAddress to = ptx::shared_address(tile + place_of<Rows, KMajor>(row(), k()));
      cursor_.for_next_tile(mind_edges, [&](int i, const std::byte* from, int rows_left, int k_left) {
        const int values =
            i * kStep < (KMajor ? rows_left : k_left) ? std::clamp(KMajor ? k_left : rows_left, 0, 2) : 0;
        copy_first_async(to + i * kStep * (kLength + kPadding) * sizeof(double), from, values * sizeof(double));
      });
    }

   private:
    static constexpr int kLength = KMajor ? kTileK : Rows;
    static constexpr int kStep = 2 * Threads / kLength;

    __device__ static int row() { return KMajor ? 2 * threadIdx.x / kLength : 2 * threadIdx.x % kLength; }
    __device__ static int k() { return KMajor ? 2 * threadIdx.x % kLength : 2 * threadIdx.x / kLength; }

    Cursor<Rows, Rows * kTileK / 2 / Threads, kStep> cursor_;
  };
};

/// For any other operand: `fetch` loads a k-tile into registers, and `fill` writes it. The tile is K-major
/// whatever the operand is.
template <class Stored>
struct Widening {
  static constexpr bool kKMajor = true;

  template <int Rows, int Threads>
  class Loader {
   public:
    __device__ Loader(const Operand& operand, const Work& work, int first_row)
        : place_(place_of<Rows, true>(row(operand), k(operand))),
          cursor_(operand, sizeof(Stored), work, first_row, row(operand), k(operand), false) {}

    __device__ void fetch(auto mind_edges) {
      cursor_.for_next_tile(mind_edges, [&](int i, const std::byte* from, int rows_left, int k_left) {
        held_[i] = i * kStep < rows_left && k_left > 0 ? *reinterpret_cast<const Stored*>(from) : Stored{};
      });
    }

    __device__ void fill(double* tile, auto /*mind_edges*/, auto change) const {
#pragma unroll
      for (int i = 0; i < kHeld; ++i) {
        tile[place_ + place_of<Rows, true>(i * kStep, 0)] = change(static_cast<Real>(held_[i]));
      }
    }

   private:
    using Real = std::conditional_t<std::is_same_v<Stored, double>, double, float>;
    static_assert(Threads % 128 == 0, "four warps share out the k-tile of an operand that is not K-major");
    static constexpr int kStep = Threads / kTileK;
    static constexpr int kHeld = Rows / kStep;

    // Neighbouring lanes read neighbours in memory.
    __device__ static int row(const Operand& operand) {
      const unsigned thread = threadIdx.x;
      return operand.k_major ? thread / 16 : thread % 4 + thread / 16 % 2 * 4 + thread / 128 * 8;
    }
    __device__ static int k(const Operand& operand) {
      return operand.k_major ? threadIdx.x % 16 : threadIdx.x / 4 % 4 + threadIdx.x / 32 % 4 * 4;
    }

    int place_;
    Cursor<Rows, kHeld, kStep> cursor_;
    Stored held_[kHeld];
  };
};

}  // namespace ulpbench::kernels::dmma
