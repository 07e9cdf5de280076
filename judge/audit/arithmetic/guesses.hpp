// The arithmetics that are worth trying, as families. Nothing here calls the kernel.
#pragma once

#include "judge/audit/arithmetic/arithmetic.hpp"
#include "judge/audit/arithmetic/precision.hpp"

namespace ulpbench::audit {

/// Each way to form one running sum from these conversions, as a copy of `blank` without levels.
std::vector<Arithmetic> running_sums(const Arithmetic& blank, std::span<const GemmArithmetic> conversions,
                                     const AccumulatorWidth& accumulator);

/// The format in which pieces of this running sum are usually added.
Format usual_total(const Arithmetic& arithmetic);

/// The ways to cut a running sum into k-tiles. The first is no cut. Tensor cores also get each tile length with the
/// remainder first, if `k` or `part` leaves a remainder: only then does that move the instructions' blocks.
std::vector<Levels> tilings(const Arithmetic& arithmetic, std::int64_t k, std::int64_t part);

/// The ways to add up the pieces of this level: in each order, and also rounded to the result's format as in a
/// workspace.
std::vector<Level> reductions(const Arithmetic& arithmetic, Level level);

/// Orders that the probes cannot detect: a number of lanes that is no power of two, or warps that share each tile, with
/// the remainder first.
std::vector<Levels> odd_lanes(const Arithmetic& arithmetic, std::int64_t span);

}  // namespace ulpbench::audit
