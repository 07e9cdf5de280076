// The matrix product, as the benchmark sees it.
#pragma once

#include "bench/operation.hpp"

namespace ulpbench::bench {

const OperationModule& gemm_module();

}  // namespace ulpbench::bench
