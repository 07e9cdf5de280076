// All that the kernels need to know of an architecture. This header needs no CUDA.
#pragma once

#include <optional>

#include "ulpbench/launch.hpp"

namespace ulpbench::kernels {

struct ArchTraits {
  int first_capability = 0;       ///< the lowest compute capability that it has, as 10 × major + minor
  bool has_wgmma = false;         ///< Then wgmma is also the usual path.
  bool has_thin_kernels = false;  ///< Those for fp16x3 rely on Hopper's clusters, and on how it adds.
};

constexpr ArchTraits traits_of(Arch arch) {
  switch (arch) {
    case Arch::ampere: return {80};
    case Arch::ada: return {89};
    case Arch::hopper: return {.first_capability = 90, .has_wgmma = true, .has_thin_kernels = true};
    case Arch::blackwell: return {100};
    case Arch::sm120: return {120};
  }
  return {};
}

/// The latest architecture that begins at or below this compute capability. `Arch` lists them in rising order.
constexpr std::optional<Arch> arch_of_capability(int capability) {
  std::optional<Arch> latest;
  for (int value = 0; traits_of(Arch{value}).first_capability > 0; ++value) {
    if (traits_of(Arch{value}).first_capability <= capability) latest = Arch{value};
  }
  return latest;
}

}  // namespace ulpbench::kernels
