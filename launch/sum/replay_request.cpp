#include "launch/sum/replay_request.hpp"

#include <stdexcept>

#include "launch/sum/binding.hpp"

namespace ulpbench::launch {

Tensor replay_sum(const SumReplayRequest& request, const Tensor& x) {
  const Variant& variant = find_variant(Operation::sum, request.variant);
  if (variant.peer) {
    throw std::invalid_argument(request.variant +
                                " is the vendor's kernel, whose order is unknown, so it has no replay");
  }
  const DType result = request.result_dtype.empty() ? default_sum_result(x.dtype()) : parse_dtype(request.result_dtype);
  const kernels::Sum sum = bind_sum(variant, sum_extents(x.shape(), request.axis), x.dtype(), result);
  return ulpbench::replay_sum(x, request.axis, variant.sum(), replay_order(sum), result);
}

}  // namespace ulpbench::launch
