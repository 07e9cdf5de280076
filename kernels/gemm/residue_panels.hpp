// A product by residues needs a byte for each value and modulus. It is cut into panels so that the workspace stays
// within a limit. The cut changes no bit of the result.
#pragma once

#include <cstdint>

#include "ulpbench/gemm.hpp"

namespace ulpbench::kernels::residues {

inline constexpr std::int64_t kWorkspaceLimit = std::int64_t{2} << 30;

/// A panel's rows and columns are padded to a multiple of this, so that no kernel meets an edge inside a block.
inline constexpr int kPadding = 32;

/// The largest panel. Those at the edges are smaller.
struct Panels {
  int moduli = 0;  ///< the most that may be used; zero in a product that has no residues
  /// `exact` chooses its moduli on the GPU, and takes this many for ordinary data. Zero for fp64-int8.
  int usual_moduli = 0;
  int products = 1;  ///< of the batch
  int rows = 0;      ///< padded
  int columns = 0;   ///< padded
  int k = 0;         ///< padded to whole k-tiles
  bool cuts_k = false;
};

Panels plan_panels(const Gemm& problem, std::int64_t workspace_limit = kWorkspaceLimit);

/// Where things lie in the workspace, in bytes. It starts with the number of moduli that was chosen.
struct Regions {
  explicit Regions(const Panels& panels);

  std::int64_t lines_a;
  std::int64_t lines_b;
  std::int64_t planes_a;
  std::int64_t planes_b;
  std::int64_t remainders;
  std::int64_t further_remainders;  ///< those of a later panel of K
  std::int64_t end;
};

}  // namespace ulpbench::kernels::residues
