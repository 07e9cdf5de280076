// From what the user asked for to the jobs that answer it. Nothing here allocates an operand or needs a GPU.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "bench/ops/list.hpp"

namespace ulpbench::bench {

/// The flags of `run` that choose rows, as typed. Empty means the default. Every combination of the lists is run.
struct Request {
  std::string operation;
  std::vector<std::string> variants;
  std::vector<std::string> shapes;
  std::vector<std::string> stored_types;
  std::vector<std::string> result_types;
  std::vector<std::string> distributions;
  std::vector<std::string> layouts;
  std::vector<std::string> paths;
  std::vector<std::string> splits;
  std::vector<int> axes;
  std::string cublas;  ///< The backend reads it. Here it is only refused for operations without cuBLAS.
  std::uint64_t seed = 0;
  std::shared_ptr<const UserOperands> inputs;
  std::vector<std::shared_ptr<const UserKernel>> kernels;
  std::string intended;  ///< overrides the variant that the kernels name themselves
  std::vector<std::string> timings;
  std::vector<std::string> layers;  ///< With `tokens`, these take the place of the shapes and layouts.
  std::vector<std::string> tokens;
  std::vector<std::string> passes;
  std::vector<std::string> moduli;  ///< With these, `moduli_sweep` takes the place of fp64-int8.
};

/// Throws std::invalid_argument, with the valid choices, for a request that is malformed or has a flag that none of its
/// operations takes.
std::vector<Job> plan_jobs(const Request& as_typed, const Platform& platform);

/// Calls each user's function once on each problem. Where they return several types, the job is repeated for each type,
/// with the functions that return it. A function that fails here goes with the first type, and gets its failed row when
/// that job is measured.
std::vector<Job> match_result_types(const std::vector<Job>& jobs, const std::function<bool()>& should_stop);

}  // namespace ulpbench::bench
