// Weights of 8 and 4 bits on the GPU, as checkpoints hold them. See launch.hpp for the rules that all launchers follow.
//
// A weight is N×K, and its blocks run along K. Codes and scales are dense and row-major, and a row's last block may be
// short. Where two codes share a byte, the earlier is the low half, and a row has ⌈K/2⌉ bytes.
//
//           codes                block   scales
//   int8    int8                 a row   fp32, aligned to 8 bytes
//   int4    the value plus 8     128     fp32, fp16 or bf16
//   mxfp8   e4m3, never NaN      32      e8m0
//   mxfp4   e2m1                 32      e8m0
//   nvfp4   e2m1                 16      e4m3, and one fp32 for the tensor
#pragma once

#include <cstddef>
#include <cstdint>

#include "ulpbench/launch.hpp"

namespace ulpbench::kernels {

enum class WeightFormat { none, int8, int4, mxfp8, mxfp4, nvfp4 };

struct WeightScales {
  const void* blocks = nullptr;
  Type type = Type::fp32;         ///< Only int4 has a choice.
  const float* tensor = nullptr;  ///< On the device. Only nvfp4 reads it.
};

/// Quantises a dense batch of weights, which share one tensor scale. A block that holds NaN or an infinity gets codes
/// of zero under a scale that is not finite, so that it decodes to NaN.
struct WeightQuantisation {
  WeightFormat format = WeightFormat::none;
  std::int64_t batch = 1;
  std::int64_t n = 0;
  std::int64_t k = 0;
  const void* values = nullptr;
  Type type = Type::fp32;      ///< of the values: fp32, fp16, bf16, e4m3 or e5m2
  bool is_transposed = false;  ///< whether they are K×N
  void* codes = nullptr;
  void* scales = nullptr;         ///< Those of int4 take the values' type if it has 16 bits, and otherwise fp32.
  float* tensor_scale = nullptr;  ///< for nvfp4
  int* nonfinite = nullptr;       ///< Unless null, it is set to whether there was such a block.
};

std::size_t workspace_bytes(const WeightQuantisation& job);
void quantise_weight(const WeightQuantisation& job, Workspace workspace, Stream stream);

/// Writes each code times its scale, computed in fp32 as code · (block's · tensor's), as a dense N×K.
struct WeightDequantisation {
  WeightFormat format = WeightFormat::none;
  std::int64_t n = 0;
  std::int64_t k = 0;
  const void* codes = nullptr;
  WeightScales scales;
  void* values = nullptr;
  Type type = Type::fp32;  ///< of the values: fp32, fp16 or bf16
};

void dequantise_weight(const WeightDequantisation& job, Stream stream);

}  // namespace ulpbench::kernels
