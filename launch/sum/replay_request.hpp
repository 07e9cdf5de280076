// The replay of a user's sum in the order of our kernel.
#pragma once

#include <optional>
#include <string>

#include "ulpbench/tensor.hpp"

namespace ulpbench::launch {

struct SumReplayRequest {
  std::string variant;
  std::optional<int> axis;   ///< negative from the end; without it, the whole tensor
  std::string result_dtype;  ///< empty for the usual one
};

/// For a variant with atomics it is one of the possible results. Throws std::invalid_argument, naming the flag.
Tensor replay_sum(const SumReplayRequest& request, const Tensor& x);

}  // namespace ulpbench::launch
