// The affine map y = R·b + t, as the benchmark sees it.
#pragma once

#include "bench/problem/operation.hpp"

namespace ulpbench::bench {

const OperationModule& affine_module();

}  // namespace ulpbench::bench
