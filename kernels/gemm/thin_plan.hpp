// When a product of fp32 operands leaves the usual pipelines, for a kernel that suits its shape better.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "ulpbench/gemm.hpp"

namespace ulpbench::kernels {

struct GemmPlan;

enum class ThinKernel {
  none,
  tiny_rows,    ///< fp32-fma: a thread takes whole rows
  oblong,       ///< fp32-fma: tiles that are not square
  short_rows,   ///< fp16x3: a warp holds whole rows
  long_rows,    ///< fp16x3: a cluster holds whole rows
  few_results,  ///< fp16x3: a block takes a part of a very long K
};

/// The kernel gives the same bits as the pipeline that it stands in for, which runs if it cannot read the operands.
struct ThinPlan {
  ThinKernel kernel = ThinKernel::none;
  bool long_is_b = false;  ///< Whether the tile's long side lies along N.
  int long_side = 0;
  int short_side = 0;
};

struct OblongTile {
  int long_side;
  int short_side;
  int cost;  ///< Of one FMA in a busy SM, in tenths of a picosecond, as measured on an H100.
};

inline constexpr std::array<OblongTile, 4> kOblongTiles{{{128, 64, 57}, {96, 64, 58}, {128, 32, 64}, {128, 16, 78}}};

/// The most rows of the short operand that wait in shared memory beside short rows.
inline constexpr int kMostRowsBesideShortRows = 128;
inline constexpr int kLargestCluster = 16;

/// Beside long rows each warp keeps 64 of K of the short operand in registers. More warps hide more latency,
/// if K has work for them and the rows leave them the registers.
constexpr int warps_for_long_rows(std::int64_t short_rows, std::int64_t k) {
  return short_rows <= 32 && k > 1024 ? 16 : 8;
}

/// The parts of K that a thin product should have, if the choice is the plan's. Only the method, the shape and the
/// architecture decide, so the bits do not depend on which kernel runs in the end.
std::optional<std::int64_t> thin_splits(const Gemm& problem, Arch arch);

/// For a product whose tile and split are already planned.
ThinPlan plan_thin(const Gemm& problem, Arch arch, const GemmPlan& usual);

/// Whether fp32-fma gains more from kPackedTile than it costs to transpose the operands for it.
bool packing_pays(const Gemm& problem, const GemmPlan& otherwise);

/// Such as "ffma 32x128".
std::string describe(const ThinPlan& plan);

}  // namespace ulpbench::kernels
