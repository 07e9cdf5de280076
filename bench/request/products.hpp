// The parts of a request that only products have: fp64 and its moduli, layers, and the fp16 job of the default run.
#pragma once

#include "bench/request/request.hpp"

namespace ulpbench::bench {

/// Whether it asks for fp64-fma, fp64-int8 or cuBLAS's emulation, and for no narrower product of ours. Its operands and
/// its result are then in fp64 by default.
bool wants_fp64(const Request& request);

/// The same request with its moduli among the variants, and those defaults filled in. Throws std::invalid_argument for
/// moduli that are out of range, or given without fp64-int8.
Request with_fp64_spelled_out(Request request, const Platform& platform);

/// The three products of `problem.layer`, with each array as PyTorch keeps it: X is tokens×in, W is out×in, and dY is
/// tokens×out.
std::vector<Problem> layer_products(const Problem& problem);

/// Throws std::invalid_argument, listing the valid names, unless this is one of io::kPasses.
void check_pass(std::string_view pass);

/// The same product on operands stored in fp16, for the contenders that need no cast there.
Job on_fp16_operands(Job job);

}  // namespace ulpbench::bench
