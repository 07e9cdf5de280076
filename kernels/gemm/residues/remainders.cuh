// The moduli on the device, and how the remainders of a panel's sums lie in memory.
//
// Only `rebuild` reads the remainders, so they need not lie in rows. They go out as the tensor cores leave them: a
// warp's block of 16x32 sums is 512 bytes, one lane's 16 after another's. That is one store for each lane, with no
// pass through shared memory.
#pragma once

#include "kernels/gemm/epilogue.cuh"
#include "kernels/gemm/residues/moduli.hpp"

namespace ulpbench::kernels::residues {

constexpr int kBlockRows = 16;
constexpr int kBlockColumns = 32;
constexpr int kBlockBytes = kBlockRows * kBlockColumns;

__device__ inline const Modulus& modulus_at(int index) {
  static __constant__ const auto table = kModuli;
  return table[index];
}

/// A copy of kBases in constant memory.
__device__ inline const Basis* bases() {
  static __constant__ const auto table = kBases;
  return table.data();
}

/// How many moduli are in use. The load is volatile, since with programmatic dependent launch this kernel may start
/// before the one that writes the number has ended. `?:` would make the read of `most` volatile too, and nvcc then
/// reads a kernel's parameter from a wrong address.
__device__ inline int count_in_use(const Moduli& moduli) {
  if (moduli.chosen == nullptr) return moduli.most;
  return *static_cast<const volatile int*>(moduli.chosen);
}

/// The mainloop's batch holds each product for the first modulus, then for the second, and so on.
__device__ inline int matrices_in_use(const Moduli& moduli) { return count_in_use(moduli) * moduli.products; }

__device__ inline const Modulus& modulus_of_matrix(const Moduli& moduli, int matrix) {
  return modulus_at(static_cast<unsigned>(matrix) / moduli.products);
}

/// The remainders of a lane's 16 sums in one block.
__device__ inline uint4 remainders_of(const std::int32_t* sums, const Modulus& modulus) {
  return {modulus.remainders_of(sums), modulus.remainders_of(sums + 4), modulus.remainders_of(sums + 8),
          modulus.remainders_of(sums + 12)};
}

/// A warp stores one block, unless it lies past the panel's edge.
__device__ inline void store_remainders(const Output& output, ResultIndex corner, uint4 remainders) {
  if (corner.row >= output.rows || corner.column >= output.columns) return;
  std::byte* block = output.data + corner.matrix * output.matrix_bytes + corner.row * output.pitch_bytes +
                     std::int64_t{corner.column} * kBlockRows;
  reinterpret_cast<uint4*>(block)[threadIdx.x % 32] = remainders;
}

/// The row and the column, within its block, of the remainder in this byte.
constexpr int row_of_byte(unsigned byte) { return static_cast<int>(byte / 64 + byte % 4 / 2 * 8); }
constexpr int column_of_byte(unsigned byte) {
  return static_cast<int>(byte / 4 % 4 * 8 + byte / 16 % 4 * 2 + byte % 2);
}

}  // namespace ulpbench::kernels::residues
