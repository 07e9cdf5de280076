// The replay of a user's product in the order of our kernel, as `ulpbench replay` and the Python package offer it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/tensors/tensor_file.hpp"
#include "ulpbench/variants.hpp"

namespace ulpbench::launch {

/// The flags of `replay gemm`, as typed. Empty means the default.
struct GemmReplayRequest {
  std::string variant;
  std::string dtype;         ///< The operands already hold values of this type.
  std::string result_dtype;  ///< by default fp32
  std::string arch;          ///< by default hopper
  std::string path;
  std::string split_k;
};

/// The factors of operands that are already quantised to e4m3 or int8. Give both or neither, or those of a weight.
struct GivenScales {
  std::optional<io::TensorFile> a;
  std::optional<io::TensorFile> b;
  /// If set, B alone is quantised: it holds the codes of a weight in the variant's format, under this second scale.
  std::optional<float> weight_tensor_scale = {};
};

struct ReplayedProduct {
  Tensor result;  ///< shaped as numpy.matmul has it
  GemmOrder order;
  std::vector<std::string> notes;  ///< on how the operands were read
};

/// Throws std::invalid_argument for a flag that cannot be used, without looking at any operand.
void check_flags(const GemmReplayRequest& request);

/// `add` is the accumulator's first value; K is then never split. Throws std::invalid_argument, naming the operand
/// or the flag.
ReplayedProduct replay_product(const GemmReplayRequest& request, io::TensorFile a, io::TensorFile b,
                               std::optional<io::TensorFile> add = {}, GivenScales scales = {});

}  // namespace ulpbench::launch
