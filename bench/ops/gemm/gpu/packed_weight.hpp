// A product's B as a checkpoint would hold it, for the variants whose weight is quantised outside the time.
#pragma once

#include "bench/gpu/operation.hpp"

namespace ulpbench::bench {

/// The codes, the blocks' scales and the tensor's scale lie in one array, so that a copy of it is a whole weight.
class PackedWeight {
 public:
  /// For a product whose method has a weight's format.
  explicit PackedWeight(const kernels::Gemm& product);

  /// Quantises the B of these arrays, and returns them with the packed weight in its place.
  DeviceProblem pack(DeviceProblem arrays, kernels::Stream stream) const;
  /// Tells the product, whose `b` points to the packed weight or a copy of it, where the scales are.
  void attach_scales(kernels::Gemm& product) const;

 private:
  kernels::WeightQuantisation job_;
  std::int64_t scales_offset_;
  std::int64_t tensor_scale_offset_;
  DeviceBuffer memory_;
  DeviceBuffer workspace_;
};

}  // namespace ulpbench::bench
