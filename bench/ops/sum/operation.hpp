// The sum of a tensor, whole or over one axis, as the benchmark sees it.
#pragma once

#include "bench/operation.hpp"

namespace ulpbench::bench {

const OperationModule& sum_module();

}  // namespace ulpbench::bench
