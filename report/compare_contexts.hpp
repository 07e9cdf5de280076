// How the machines and the software of two sets of results differ.
#pragma once

#include "report/compare.hpp"

namespace ulpbench::report {

/// Adds to the result's warnings and upgrades.
void compare_contexts(std::span<const io::Run> old_runs, std::span<const io::Run> new_runs, RunComparison& result);

}  // namespace ulpbench::report
