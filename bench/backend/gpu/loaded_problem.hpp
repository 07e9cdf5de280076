// One problem on the GPU: its arrays, and a prepared kernel for each contender.
#pragma once

#include "bench/backend/backend.hpp"
#include "bench/gpu/operation.hpp"
#include "bench/timing/gpu/sustained_sampler.hpp"

namespace ulpbench::bench {

/// What all problems of a run share.
struct GpuRunState {
  Arch arch;
  bool time_cublas_candidates;
  Stopwatch stopwatch;
  SustainedSampler sampler;
};

/// The result refers to all four arguments.
std::unique_ptr<LoadedProblem> load_on_gpu(GpuRunState& run_state, GpuOperation& operation, const Problem& problem,
                                           const Operands& operands);

}  // namespace ulpbench::bench
