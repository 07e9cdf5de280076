// Chooses among a vendor's candidates by timing them as the row itself will be timed.
#pragma once

#include "bench/gpu/operation.hpp"
#include "bench/timing/gpu/sustained_sampler.hpp"

namespace ulpbench::bench {

/// Both return the index of the fastest, or 0 if none can be launched.
std::size_t fastest_cold(std::span<const Launch> candidates, const DeviceProblem& device, Stopwatch& stopwatch);
std::size_t fastest_sustained(std::span<const Launch> candidates, std::span<const DeviceProblem> copies,
                              Stopwatch& stopwatch, SustainedSampler& sampler, ContentionMonitor& monitor);

}  // namespace ulpbench::bench
