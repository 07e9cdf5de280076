// The affine map y = R·b + t on the GPU. See launch.hpp for the rules that all launchers follow.
#pragma once

#include <cstdint>

#include "ulpbench/launch.hpp"

namespace ulpbench::kernels {

/// The variants of the same names in `ulpbench list`.
enum class AffineMethod { fma, nofma, fma_reordered, fp64 };

/// All three arrays are dense and row-major.
struct Affine {
  AffineMethod method = AffineMethod::fma;
  std::int64_t batch = 0;
  const float* a = nullptr;  ///< batch × 3 × 4: the matrices [R t]
  const float* b = nullptr;  ///< batch × 3
  float* y = nullptr;        ///< batch × 3. It must not overlap `a` or `b`.
};

/// Needs no workspace.
void affine(const Affine& problem, Stream stream);

}  // namespace ulpbench::kernels
