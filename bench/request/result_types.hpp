// A user's function chooses the type of its own result. This gives the other contenders of its job the same type.
#pragma once

#include <functional>
#include <vector>

#include "bench/problem/problem.hpp"

namespace ulpbench::bench {

/// Calls each user's function once on each problem. Where they return several types, the job is repeated for each type,
/// with the functions that return it. A function that fails here goes with the first type, and gets its failed row when
/// that job is measured.
std::vector<Job> match_result_types(const std::vector<Job>& jobs, const std::function<bool()>& should_stop);

}  // namespace ulpbench::bench
