// A product of the caller's own arrays, with the shapes of numpy.matmul.
#pragma once

#include "launch/view_launch.hpp"

namespace ulpbench::launch {

struct ProductChoices {
  const Variant* variant = nullptr;  ///< one of ours
  DType result = DType::fp32;
  std::optional<Path> path;
  int split_k = kernels::kSplitAuto;
  std::vector<Shape> scale_shapes;  ///< those of scale_a and scale_b, or empty
  /// If set, B is the transpose of a dense weight in the variant's format, whose scales have this type.
  std::optional<DType> weight_scales = {};
};

/// The variant that multiplies operands of this type as they are.
const Variant& native_variant(DType type);

/// Of the views it reads only types, shapes and strides. An operand needs no copy if its matrices have one axis of
/// stride 1 and do not overlap themselves. The bits are those of `replay_product` on the same values, however they lie.
/// Throws std::invalid_argument, naming `a`, `b` or the choice, for what the kernels refuse on this architecture.
ViewLaunch plan_product(const ProductChoices& choices, const View& a, const View& b, Arch arch);

}  // namespace ulpbench::launch
