// How shapes combine, by NumPy's rules.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "ulpbench/tensor.hpp"

namespace ulpbench {

/// Nothing if the shapes disagree.
std::optional<Shape> broadcast_shape(Shape first, Shape second);

struct MatmulShape {
  std::int64_t m = 1;
  std::int64_t n = 1;
  std::int64_t k = 0;
  bool b_is_n_by_k = false;
  // The axes before the matrices: of each operand, and of the two together.
  Shape a_batch;
  Shape b_batch;
  Shape batch;
  Shape result;

  /// Then A's matrices are as good as one tall one, as in a linear layer.
  bool has_one_b() const { return element_count(b_batch) == 1; }
};

/// As numpy.matmul has it, except that B may be N×K where only that fits. Otherwise throws std::invalid_argument,
/// with a sentence that begins with `operands`.
MatmulShape matmul_shape(const Shape& a, const Shape& b, std::string_view operands);

}  // namespace ulpbench
