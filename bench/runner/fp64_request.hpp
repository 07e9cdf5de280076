// What a request means when it names an fp64 product, or sweeps the number of moduli.
#pragma once

#include "bench/runner/request.hpp"

namespace ulpbench::bench {

/// Whether it asks for fp64-fma, fp64-int8 or cuBLAS's emulation, and for no narrower product of ours. Its operands and
/// its result are then in fp64 by default.
bool wants_fp64(const Request& request);

/// The same request with its moduli among the variants, and those defaults filled in.
/// Throws std::invalid_argument for moduli that are out of range, or that no variant would heed.
Request with_fp64_spelled_out(Request request, const Venue& venue);

}  // namespace ulpbench::bench
