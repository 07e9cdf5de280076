// cuBLASLt's emulation of fp64 on the int8 tensor cores.
#pragma once

#include <cublasLt.h>

#include <functional>
#include <memory>

#include "bench/gpu/memory.hpp"
#include "reference/gemm/extents.hpp"

namespace ulpbench::bench {

/// Makes cuBLASLt emulate whenever it can, with as many bits as cuBLASLt finds that the operands need.
class Emulation {
 public:
  /// These two throw Unsupported if the header or the loaded library is too old.
  static cublasComputeType_t compute_type();
  explicit Emulation(cublasLtMatmulDesc_t operation);

  /// The workspace to offer. With less, cuBLASLt may offer only its native kernels.
  static std::size_t workspace_bytes(const GemmExtents& extents);

  /// How many bits of the operands this launch, on the default stream, keeps. Zero if it does not emulate.
  int bits_of(const std::function<void()>& launch) const;

 private:
  std::shared_ptr<void> descriptor_;
  DeviceBuffer bits_;
};

}  // namespace ulpbench::bench
