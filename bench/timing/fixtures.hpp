// One round of turns, run by Google Benchmark.
#pragma once

#include <functional>
#include <span>

namespace ulpbench::bench {

/// Calls each turn once, in random order. A turn returns its time in microseconds, and must not throw.
void run_in_random_order(std::span<const std::function<double()>> turns);

}  // namespace ulpbench::bench
