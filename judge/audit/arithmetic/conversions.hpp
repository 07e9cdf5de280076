// Which conversions of the operands give the kernel's results where each element has a single term.
#pragma once

#include "judge/audit/arithmetic/samples.hpp"

namespace ulpbench::audit {

/// Arithmetics in which only the conversions, the scaling and the decomposition are set. The likeliest is first, and
/// one of them uses the operands as stored. `guess` is the answer for another shape, and is returned if its first entry
/// fits here too.
std::vector<GemmArithmetic> read_conversions(Probe& probe, Conversion result, std::uint64_t seed,
                                             const std::vector<GemmArithmetic>& guess);

}  // namespace ulpbench::audit
