#include "reference/numbers/distribution.hpp"

#include <array>

#include "reference/numbers/bulk.hpp"
#include "reference/numbers/generator.hpp"
#include "reference/numbers/names.hpp"
#include "reference/numbers/threads.hpp"
#include "ulpbench/reduce.hpp"

namespace ulpbench {
namespace {

constexpr Named<Distribution> kNames[] = {
    {Distribution::normal, "normal"},     {Distribution::uniform, "uniform"}, {Distribution::integers, "integers"},
    {Distribution::ones, "ones"},         {Distribution::wide, "wide"},       {Distribution::cancelling, "cancelling"},
    {Distribution::outliers, "outliers"}, {Distribution::units, "units"}};

ULPBENCH_VECTORISED void fill(Input input, std::int64_t first, std::int64_t count, double* values) {
  // The same loop twice: given the commonest case on its own, the compiler runs it on vectors.
  const Distribution distribution = input.draw.distribution;
  const bool is_normal =
      distribution == Distribution::normal || (distribution == Distribution::outliers && input.operand == Operand::b);
  if (is_normal && is_float(input.draw.type) && !fills_fp64(input.draw)) {
    const Input normal{{Distribution::normal, DType::fp32, input.draw.seed}, input.operand};
    for (std::int64_t i = 0; i < count; ++i) values[i] = source_value(normal, first + i);
  } else {
    for (std::int64_t i = 0; i < count; ++i) values[i] = source_value(input, first + i);
  }
}

Tensor generate_as(DType type, const Input& input, const Shape& shape) {
  Tensor result(type, shape);
  for_each_piece(result.size(), [&](std::int64_t first, std::int64_t count) {
    std::array<double, kPiece> values;
    fill(input, first, count, values.data());
    store_values(std::span(values).first(count), result, first);
  });
  return result;
}

}  // namespace

std::string_view name_of(Distribution distribution) { return name_in(kNames, distribution); }

Distribution parse_distribution(std::string_view name) { return parse_name(name, kNames, "distribution"); }

Input sum_input(const Draw& draw, const Shape& shape, std::optional<int> axis) {
  const SumExtents extents = sum_extents(shape, axis);
  return {draw, Operand::a, extents.length, extents.inner};
}

Tensor generate(const Input& input, const Shape& shape) { return generate_as(input.draw.type, input, shape); }

Tensor generate_source(const Input& input, const Shape& shape) {
  return generate_as(input.draw.type == DType::fp64 ? DType::fp64 : DType::fp32, input, shape);
}

}  // namespace ulpbench
