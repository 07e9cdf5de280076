// Our sum for callers who cannot read the launcher's `overflow` themselves. The flag lies at the end of the workspace.
#pragma once

#include "ulpbench/sum.hpp"

namespace ulpbench::launch {

std::size_t checked_sum_workspace_bytes(const kernels::Sum& problem);

/// As kernels::sum. But an exact sum of int64 waits for the stream, and throws SumOverflow if it did not fit.
void checked_sum(kernels::Sum problem, kernels::Workspace workspace, kernels::Stream stream);

}  // namespace ulpbench::launch
