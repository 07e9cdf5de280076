#include "launch/sum/on_views.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "launch/sum/binding.hpp"

namespace ulpbench::launch {
namespace {

/// The view as outer × length × inner in the order of its memory, if it can be seen so.
std::optional<SumExtents> extents_as_it_lies(const View& x, std::optional<int> axis) {
  const SumExtents logical = sum_extents(x.shape, axis);
  if (is_dense(x)) return logical;
  const int rank = static_cast<int>(x.shape.size());
  std::vector<int> order;
  for (int i = 0; i < rank; ++i) {
    if (x.shape[i] > 1) order.push_back(i);
  }
  std::ranges::sort(order, std::greater(), [&](int i) { return x.strides[i]; });
  View sorted{.type = x.type};
  for (const int i : order) {
    sorted.shape.push_back(x.shape[i]);
    sorted.strides.push_back(x.strides[i]);
  }
  if (!is_dense(sorted)) return std::nullopt;
  if (!axis) return logical;

  const int summed = *axis < 0 ? *axis + rank : *axis;
  std::erase(order, summed);
  if (!std::ranges::is_sorted(order)) return std::nullopt;
  const std::int64_t inner = logical.length > 1 ? x.strides[summed] : 1;
  return SumExtents{logical.outer * logical.inner / inner, logical.length, inner};
}

}  // namespace

ViewLaunch plan_sum(const SumChoices& choices, const View& x) {
  const std::optional<SumExtents> extents = extents_as_it_lies(x, choices.axis);
  kernels::Sum sum =
      bind_sum(*choices.variant, extents.value_or(sum_extents(x.shape, choices.axis)), x.type, choices.result);
  sum.invariant = choices.invariant;
  if (const auto reason = kernels::why_unsupported(sum)) {
    throw std::invalid_argument(fmt::format("variant {} cannot sum x ({}) into {}: {}", choices.variant->name,
                                            name_of(x.type), name_of(choices.result), *reason));
  }
  return {.result_shape = sum_result_shape(x.shape, choices.axis),
          .result_type = choices.result,
          .to_copy = extents ? std::vector<int>() : std::vector{0},
          .descriptor = sum,
          .needs_zeroed_workspace = true};
}

Tensor replay_sum(const SumChoices& choices, const View& x) {
  const ViewLaunch plan = plan_sum(choices, x);
  const auto& sum = std::get<kernels::Sum>(plan.descriptor);
  const Shape shape{sum.outer, sum.length, sum.inner};
  Tensor terms = dense_copy(plan.to_copy.empty() ? View{x.data, x.type, shape, row_major_strides(shape)} : x);
  terms.reshape(shape);
  Tensor result = ulpbench::replay_sum(terms, 1, choices.variant->sum(), replay_order(sum), choices.result);
  result.reshape(plan.result_shape);
  return result;
}

Tensor replay_sum(const SumReplayRequest& request, const Tensor& x) {
  const Variant& variant = variant_to_replay(Operation::sum, request.variant);
  const DType result = request.result_dtype.empty() ? default_sum_result(x.dtype()) : parse_dtype(request.result_dtype);
  const kernels::Sum sum = bind_sum(variant, sum_extents(x.shape(), request.axis), x.dtype(), result);
  return ulpbench::replay_sum(x, request.axis, variant.sum(), replay_order(sum), result);
}

}  // namespace ulpbench::launch
