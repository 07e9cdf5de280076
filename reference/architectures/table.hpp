// The one table of GPU architectures: how a card is recognised, and all that differs between them. The figures of the
// tensor cores agree with Khattak and Mikaitis, "Accurate Models of NVIDIA Tensor Cores" (doi 10.1145/3830409).
//
// The kernels include nothing of the reference, so kernels/runtime/arch.hpp states their share again.
// tests/launch/architectures_test.cpp holds the two against each other.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "ulpbench/arithmetic.hpp"

namespace ulpbench {

/// What is replayed when the user names no architecture.
inline constexpr Arch kDefaultArch = Arch::hopper;

struct TensorCoreGeneration {
  int block_length = 0;  ///< for fp16 and bf16; tf32 has half of it and fp8 twice
  int aligned_bits = 0;
  int fp8_aligned_bits = 0;  ///< zero without fp8
  int fp32_floor = 0;
  int fp16_floor = 0;
  bool has_only_fp16 = false;
  bool widens_fp8_mma = false;  ///< Its fp8 mma.sync runs on the fp16 unit, not on the native one.
};

struct ArchTraits {
  std::string_view name;
  int first_capability = 0;  ///< the lowest compute capability that it has, as 10 × major + minor
  Path usual_path = Path::mma;
  TensorCoreGeneration tensor_cores;
};

constexpr ArchTraits traits_of(Arch arch) {
  switch (arch) {
    // Volta has no floor in fp32, and no product of its fp16 operands comes near this one.
    case Arch::volta: return {"volta", 70, Path::mma, {4, 23, 0, -132, -19, /*has_only_fp16=*/true}};
    case Arch::ampere: return {"ampere", 80, Path::mma, {8, 24, 0, -132, -20}};
    case Arch::ada: return {"ada", 89, Path::mma, {8, 24, 13, -132, -20}};
    case Arch::hopper: return {"hopper", 90, Path::wgmma, {16, 25, 13, -133, -21, false, /*widens_fp8_mma=*/true}};
    case Arch::blackwell: return {"blackwell", 100, Path::mma, {16, 25, 25, -133, -21, false, /*widens_fp8_mma=*/true}};
    case Arch::sm120: return {"sm120", 120, Path::mma, {16, 25, 25, -133, -21}};
  }
  return {};
}

/// Whether the architecture has these instructions.
constexpr bool has_path(Arch arch, Path path) {
  switch (path) {
    case Path::mma: return true;
    case Path::wgmma: return traits_of(arch).usual_path == path;
  }
  return false;
}

/// All of them, in the order of `Arch`, which must be that of rising compute capability.
std::span<const Arch> architectures();

/// The latest architecture that begins at or below this compute capability, so 8.6 is `ampere` and 12.1 is `sm120`.
std::optional<Arch> arch_of_capability(int capability);

}  // namespace ulpbench
