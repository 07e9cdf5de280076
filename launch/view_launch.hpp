// Our kernels on arrays that the caller owns, with any strides. A plan is made from the shapes alone, and may take
// several launches.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <vector>

#include "launch/gpu_code.hpp"
#include "reference/numbers/view.hpp"
#include "ulpbench/variants.hpp"

namespace ulpbench::launch {

/// Where the arrays are. An operation with one operand ignores the second.
struct Addresses {
  std::array<std::uintptr_t, 2> operands{};
  std::uintptr_t result = 0;
  /// Those of a product's quantised operands, which take one launch. For a weight: the tensor's, and then the blocks'.
  std::array<std::uintptr_t, 2> scales{};
};

/// A batch axis that the launcher cannot take, so that the launch is repeated along it.
struct Repeat {
  std::int64_t count = 1;
  Addresses step;  ///< in bytes
};

/// A plan for one set of shapes and strides. It holds no address, so it can be kept and used again.
struct ViewLaunch {
  Shape result_shape;  ///< The result is dense.
  DType result_type = DType::fp32;
  /// The indices of operands whose strides no kernel can read. If there is one, plan again with a dense copy of it.
  std::vector<int> to_copy;
  /// If the product takes scales, the shape of each operand's, as batch×rows×columns. The launch takes their
  /// transposes, dense.
  std::vector<Shape> scale_shapes;

  Descriptor descriptor;
  std::vector<Repeat> repeats;
  bool needs_zeroed_workspace = false;
};

/// Calls `launch` with each descriptor, complete with its pointers.
void for_each_launch(const ViewLaunch& plan, const Addresses& addresses,
                     const std::function<void(const Descriptor&)>& launch);

/// The workspace that is enough for each of the plan's launches. Only the last four bits of an address matter.
std::size_t workspace_bytes(const ViewLaunch& plan, int device, Addresses addresses);

}  // namespace ulpbench::launch
