// Reads a line of an operand where it lies, in any type and layout.
#pragma once

#include <type_traits>

#include "kernels/gemm/convert.cuh"
#include "kernels/gemm/stages.hpp"

namespace ulpbench::kernels::residues {

template <class Stored>
class StoredLine {
 public:
  /// Holds every value of the stored type.
  using Real = std::conditional_t<std::is_same_v<Stored, double>, double, float>;

  __device__ StoredLine(const Operand& operand, int product, int line)
      : first_(operand.data + product * operand.matrix_bytes + line * (operand.k_major ? operand.pitch_bytes : kSize)),
        step_bytes_(operand.k_major ? kSize : operand.pitch_bytes) {}

  /// Every `step`-th value from `first` on, with zeros from `end` on. All the loads are in flight together.
  template <int Count>
  __device__ void load(Real (&values)[Count], int first, int step, int end) const {
    const std::byte* address = first_ + first * step_bytes_;
#pragma unroll
    for (int i = 0; i < Count; ++i, address += step * step_bytes_) {
      values[i] = i * step < end - first ? static_cast<Real>(*reinterpret_cast<const Stored*>(address)) : 0;
    }
  }

 private:
  static constexpr std::int64_t kSize = sizeof(Stored);

  const std::byte* first_;
  std::int64_t step_bytes_;
};

/// Calls `body.template operator()<Stored>()`. All threads take the same branch.
__device__ inline void with_operand_type(Type type, auto body) {
  if (type == Type::fp64) return body.template operator()<double>();
  with_stored_type(type, [&](auto stored) { body.template operator()<typename decltype(stored)::type>(); });
}

/// Which of a block's `lines` lines a thread works on, and its lane among that line's threads. They are assigned so
/// that neighbouring threads read neighbouring values. Both counts are powers of two.
struct Seat {
  __device__ Seat(const Operand& operand, int lines)
      : lanes(blockDim.x / lines),
        line(operand.k_major ? threadIdx.x / lanes : threadIdx.x % lines),
        lane(operand.k_major ? threadIdx.x % lanes : threadIdx.x / lines),
        lane_bits(operand.k_major ? lanes - 1 : blockDim.x - lines) {}

  int lanes;  ///< the number of threads that share a line
  int line;
  int lane;
  int lane_bits;  ///< The threads of a line differ only in these bits of their index.
};

/// In an operand that is not K-major, this many neighbouring lines of floats share a 32-byte sector of memory.
constexpr int kLinesSideBySide = 8;

}  // namespace ulpbench::kernels::residues
