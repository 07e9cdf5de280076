#include "reference/numbers/distribution.hpp"

#include <array>

#include "reference/numbers/generator.hpp"
#include "reference/numbers/names.hpp"
#include "reference/numbers/threads.hpp"
#include "ulpbench/reduce.hpp"

namespace ulpbench {
namespace {

constexpr std::array<std::string_view, 6> kNames = {"normal", "uniform", "integers", "ones", "wide", "cancelling"};

ULPBENCH_VECTORISED void fill(Input input, std::int64_t first, std::int64_t count, DType type, void* data) {
  for (std::int64_t i = first; i < first + count; ++i) store(data, type, i, source_value(input, i));
}

Tensor generate_as(DType type, const Input& input, const Shape& shape) {
  Tensor result(type, shape);
  for_each_piece(result.size(), [&](std::int64_t first, std::int64_t count) {
    fill(input, first, count, type, result.bytes().data());
  });
  return result;
}

}  // namespace

std::string_view name_of(Distribution distribution) { return kNames.at(static_cast<std::size_t>(distribution)); }

Distribution parse_distribution(std::string_view name) {
  return parse_name<Distribution>(name, kNames, "distribution");
}

Input sum_input(const Draw& draw, const Shape& shape, std::optional<int> axis) {
  const SumExtents extents = sum_extents(shape, axis);
  return {draw, Operand::a, extents.length, extents.inner};
}

Tensor generate(const Input& input, const Shape& shape) { return generate_as(input.draw.type, input, shape); }

Tensor generate_source(const Input& input, const Shape& shape) { return generate_as(DType::fp32, input, shape); }

}  // namespace ulpbench
