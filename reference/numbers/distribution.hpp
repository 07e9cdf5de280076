// Seeded inputs. A value depends on the seed and its element's coordinates alone, with the same bits everywhere.
// generator.hpp makes one element at a time, on the CPU or the GPU.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "ulpbench/replay.hpp"
#include "ulpbench/tensor.hpp"

namespace ulpbench {

enum class Distribution { normal, uniform, integers, ones, wide, cancelling, outliers, units };

std::string_view name_of(Distribution distribution);
/// Throws std::invalid_argument, listing the valid names.
Distribution parse_distribution(std::string_view name);

/// What the user chooses.
struct Draw {
  Distribution distribution = Distribution::normal;
  DType type = DType::fp32;  ///< the stored type, which also narrows `wide`, `cancelling` and `units`
  std::uint64_t seed = 0;
};

/// All that decides the values of one tensor.
struct Input {
  Draw draw;
  Operand operand = Operand::a;  ///< B's values are independent of A's.
  /// The summed axis, along which `cancelling` pairs its terms, `outliers` has its channels and `units` its factors.
  std::int64_t axis_length = 1;
  std::int64_t axis_stride = 1;
};

/// A tensor that is summed over `axis`, or whole.
Input sum_input(const Draw& draw, const Shape& shape, std::optional<int> axis);

/// An operand with K last: A as batch×M×K, B as batch×N×K. For layout `nn`, transpose the generated B.
/// The two operands of an affine map use this too.
constexpr Input product_input(const Draw& draw, Operand operand, std::int64_t k) { return {draw, operand, k, 1}; }

/// The stored values.
Tensor generate(const Input& input, const Shape& shape);

/// The fp32 values that were rounded to give the stored ones. Those of integers, bool and fp64 (in fp64) equal them.
Tensor generate_source(const Input& input, const Shape& shape);

}  // namespace ulpbench
