// All that an audit knows about an operation. It treats each one as a product: a sum has one column, and its
// missing B stands for ones.
#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "ulpbench/tensor.hpp"
#include "ulpbench/variants.hpp"

namespace ulpbench::audit {

struct Extents {
  std::int64_t m = 1;
  std::int64_t n = 1;
  std::int64_t k = 1;
  std::int64_t batch = 0;  ///< Zero means that the operands have no batch axis.

  std::int64_t matrices() const { return std::max<std::int64_t>(batch, 1); }
  /// A line is a row of operand 0 or a column of operand 1. It runs along K.
  std::int64_t lines(int operand) const { return operand == 0 ? m : n; }
  std::int64_t results() const { return matrices() * m * n; }
  std::int64_t products() const { return results() * k; }
  bool operator==(const Extents&) const = default;
  std::strong_ordering operator<=>(const Extents&) const = default;
};

struct Axis {
  std::string_view name;
  std::int64_t Extents::* extent;
};

struct OperandNames {
  std::string_view prose;
  std::string_view code;  ///< in JSON, and in the lines that reproduce a fault
};

struct Form {
  Operation operation;
  /// The axes, in the order in which a shape is written. The first counts rows, and the last is the one that is summed.
  std::span<const Axis> axes;
  std::span<const OperandNames> operands;
  Extents default_limit;
  std::string_view numpy_formula;

  int operand_count() const { return static_cast<int>(operands.size()); }
  /// Whether the terms are products. A probe can then hide a value behind a zero in the other operand.
  bool multiplies() const { return operands.size() > 1; }

  /// Such as "1x8x11528", with any batch first.
  std::string text_of(const Extents& extents) const;
  /// Throws std::invalid_argument, naming `argument`, unless there is one extent of a usable size for each axis.
  Extents extents_of(const Shape& shape, std::string_view argument) const;
  Shape operand_shape(const Extents& extents, int operand) const;
  Shape result_shape(const Extents& extents) const;
};

/// Throws std::invalid_argument for an operation that cannot be audited.
const Form& form_of(Operation operation);

}  // namespace ulpbench::audit
