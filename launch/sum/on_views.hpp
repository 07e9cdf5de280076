// A sum of the caller's own array, whole or over one axis.
#pragma once

#include "launch/view_launch.hpp"

namespace ulpbench::launch {

struct SumChoices {
  const Variant* variant = nullptr;  ///< one of ours
  std::optional<int> axis;           ///< negative from the end
  DType result = DType::fp32;
  bool invariant = false;  ///< as in kernels::Sum
};

/// Of the view it reads only type, shape and strides. An array without gaps is summed as it lies, provided that the
/// axes which remain keep their order, as in any transposed matrix. Its order of additions is that of its memory.
/// Throws std::invalid_argument, naming `x` or the choice, for what the kernels refuse.
ViewLaunch plan_sum(const SumChoices& choices, const View& x);

/// The bits that this plan gives, for a view on the host.
Tensor replay_sum(const SumChoices& choices, const View& x);

/// The arguments of Python's `replay` of a sum.
struct SumReplayRequest {
  std::string variant;
  std::optional<int> axis;   ///< negative from the end; without it, the whole tensor
  std::string result_dtype;  ///< empty for the usual one
};

/// For a variant with atomics it is one of the possible results. Throws std::invalid_argument, naming the flag.
Tensor replay_sum(const SumReplayRequest& request, const Tensor& x);

}  // namespace ulpbench::launch
