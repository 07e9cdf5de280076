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

/// No level, and on tensor cores each tile whose remainder in `k` or in `part` would move the blocks.
std::vector<Levels> tilings(const Arithmetic& arithmetic, std::int64_t k, std::int64_t part);

/// The ways to add the pieces of this level: in each order, and through the result's format as a workspace does.
std::vector<Level> reductions(const Arithmetic& arithmetic, Level level);

/// Lanes that the probes cannot read: a count that is no power of two, or warps that share tiles whose remainder is
/// first.
std::vector<Levels> odd_lanes(const Arithmetic& arithmetic, std::int64_t span);

}  // namespace ulpbench::audit
