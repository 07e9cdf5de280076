// Casts, transposes or quantises a problem's arrays into those that cuBLASLt takes. A peer's time includes all of it.
#pragma once

#include <string_view>

#include "bench/gpu/operation.hpp"

namespace ulpbench::bench {

/// The types and the layout with which cuBLASLt is called. An array that is stored otherwise is copied.
struct CublasForm {
  CublasForm(const Problem& problem, const GemmArithmetic& arithmetic);

  DType operands;
  DType accumulator;
  DType result;
  Layout layout;   ///< Its 8-bit types take only `nt`.
  bool quantises;  ///< The scales are still to be found.
  bool copies_a;
  bool copies_b;

  /// Of the copies of the operands and the result.
  double bytes(const Problem& problem) const;
};

class Staging {
 public:
  /// The copies lie in the workspace from `offset` on. Throws Unsupported if there is no such pass.
  Staging(const DeviceProblem& device, const GemmArithmetic& arithmetic, std::size_t offset);

  std::size_t end() const { return end_; }
  /// In cuBLASLt's layouts; null unless the arithmetic has scales.
  float* scales_a() const { return scales_a_.data<float>(); }
  float* scales_b() const { return scales_b_.data<float>(); }
  /// Such as ", after a cast".
  std::string_view describe() const;

  struct Arrays {
    DeviceArray a;
    DeviceArray b;
    DeviceArray c;
  };
  /// Queues what must come before the product, and says where cuBLASLt finds its arrays.
  Arrays prepare(const DeviceProblem& arrays, const DeviceBuffer& workspace, kernels::Stream stream) const;
  /// Queues what turns cuBLASLt's result `c` into the problem's.
  void finish(const DeviceArray& c, const DeviceProblem& arrays, kernels::Stream stream) const;

 private:
  void set_up_int8(const DeviceProblem& device);
  kernels::WeightQuantisation int8_job(const DeviceProblem& arrays, Operand which, void* codes) const;

  CublasForm form_;
  bool transposes_;
  std::size_t offset_a_;
  std::size_t offset_b_;
  std::size_t offset_c_;
  std::size_t end_;
  DeviceBuffer scales_a_;
  DeviceBuffer scales_b_;
  DeviceBuffer int8_workspace_;
};

}  // namespace ulpbench::bench
