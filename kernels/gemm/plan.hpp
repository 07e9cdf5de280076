// What the shape of a product decides. A plan is a pure function of method, shape, types, architecture,
// path and split: the number of SMs and the alignment of a pointer never change it, and so never change the bits.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "kernels/gemm/residue_panels.hpp"
#include "kernels/gemm/thin_plan.hpp"
#include "ulpbench/gemm.hpp"

namespace ulpbench::kernels {

/// Plans aim at this many blocks at a time on any card, so that the bits are the same on all of them.
inline constexpr std::int64_t kNominalSms = 132;

/// Coordinates are 32-bit in TMA, and must not overflow when rounded up to a tile.
inline constexpr std::int64_t kMaxExtent = (std::int64_t{1} << 31) - 1024;

/// Up to this M a byte of B is used so seldom that memory sets the pace.
inline constexpr int kFewRows = 256;

enum class Pipeline { cuda_cores, mma, wgmma, dmma };

struct TileShape {
  int m = 0;
  int n = 0;
  bool operator==(const TileShape&) const = default;
};

/// Where the parts of a split K are added. The bits are the same.
enum class SplitKReduction {
  second_launch,  ///< Each part goes to the workspace.
  cluster,        ///< The blocks of a cluster take one part each, and read each other's shared memory.
  registers,      ///< One block takes the parts in turn.
};

/// The largest cluster that every Hopper card can launch.
inline constexpr int kMaxBlocksInCluster = 8;

/// The neighbouring tiles of a cluster that share their operands by TMA multicast: a k-tile is fetched once for all.
/// Both counts are powers of two.
struct Multicast {
  int down = 1;    ///< These share B.
  int across = 1;  ///< These share A.

  constexpr int blocks() const { return down * across; }
  bool operator==(const Multicast&) const = default;
};

struct GemmPlan {
  Pipeline pipeline = Pipeline::cuda_cores;
  TileShape tile;
  int splits = 1;
  std::int64_t k_per_split = 0;  ///< Zero when K is not split.
  ThinPlan thin;
  // Only the wgmma pipeline has these choices.
  /// The kernel computes Bᵀ·Aᵀ and stores the transpose, so the tile's width, which moves in steps of 8, runs along M.
  /// The tile and the multicast are given as the kernel sees them.
  bool exchanged = false;
  SplitKReduction reduction = SplitKReduction::second_launch;
  int parts_in_block = 1;  ///< Beside few tokens and a 4-bit weight, each block of a cluster may take several at once.
  Multicast multicast;
  residues::Panels panels;
};

constexpr int cluster_size(const GemmPlan& plan) {
  return plan.multicast.blocks() * (plan.reduction == SplitKReduction::cluster ? plan.splits / plan.parts_in_block : 1);
}

/// The plan with K cut into at most this many parts. All but the last are equal, and none is empty.
GemmPlan with_parts(GemmPlan plan, std::int64_t k, std::int64_t parts);

/// Why the method does not take operands stored in `in`, or give a result in `out`, or nothing if it does.
std::optional<std::string> why_types_do_not_fit(GemmMethod method, Type in, Type out);

/// Why this problem cannot run on this architecture, or nothing if it can.
std::optional<std::string> why_unsupported(const Gemm& problem, Arch arch);

/// Also plans what no kernel can run, such as fp8 through mma.sync, so that the replay has an order for it.
GemmPlan plan_gemm(const Gemm& problem, Arch arch);

/// The launcher, with the plan given. For tuning.
void gemm(const Gemm& problem, const GemmPlan& plan, Workspace workspace, Stream stream);

/// Such as "wgmma 128x256, K in 4 parts of 1024".
std::string describe(const GemmPlan& plan);

}  // namespace ulpbench::kernels
