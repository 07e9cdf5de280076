// Copies of a problem's operands, so that a launch does not find in L2 what the launches before it read.
#pragma once

#include "bench/gpu/operation.hpp"

namespace ulpbench::bench {

/// The number of copies, with the original, that fills L2 several times. For a tiny problem it is capped.
int copies_to_rotate(double operand_bytes);

class RotatingOperands {
 public:
  explicit RotatingOperands(const DeviceProblem& original);

  /// The first is the original. All share its result.
  std::span<const DeviceProblem> copies() const { return copies_; }

 private:
  DeviceBuffer memory_;
  std::vector<DeviceProblem> copies_;
};

}  // namespace ulpbench::bench
