#include "judge/audit/form.hpp"

#include <fmt/format.h>

#include <stdexcept>

namespace ulpbench::audit {
namespace {

/// Indices along an axis are held in 32 bits, and one line of this length already takes a gigabyte in fp64.
constexpr std::int64_t kLargestExtent = std::int64_t{1} << 27;

constexpr Axis kProductAxes[] = {{"M", &Extents::m}, {"N", &Extents::n}, {"K", &Extents::k}};
constexpr OperandNames kProductOperands[] = {{"A", "a"}, {"B", "b"}};
constexpr Axis kSumAxes[] = {{"rows", &Extents::m}, {"length", &Extents::k}};
constexpr OperandNames kSumOperands[] = {{"x", "x"}};

constexpr Form kForms[] = {
    {Operation::gemm, kProductAxes, kProductOperands, {.m = 2048, .n = 2048, .k = 65536}, "a @ b"},
    {Operation::sum, kSumAxes, kSumOperands, {.m = 2048, .k = 262144}, "x.sum(-1)"},
};

Shape with_batch(const Extents& extents, Shape shape) {
  if (extents.batch > 0) shape.insert(shape.begin(), extents.batch);
  return shape;
}

}  // namespace

std::string Form::text_of(const Extents& extents) const {
  Shape shape;
  for (const Axis& axis : axes) shape.push_back(extents.*axis.extent);
  return to_string(with_batch(extents, shape));
}

Extents Form::extents_of(const Shape& shape, std::string_view argument) const {
  if (shape.size() != axes.size()) {
    std::string names;
    for (const Axis& axis : axes) names.append(names.empty() ? "" : ", ").append(axis.name);
    throw std::invalid_argument(fmt::format("{}: a {} has {} extents ({}), not {}", argument, name_of(operation),
                                            axes.size(), names, shape.size()));
  }
  Extents extents;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (shape[i] < 1 || shape[i] > kLargestExtent) {
      throw std::invalid_argument(
          fmt::format("{}: {} is {}, and must be from 1 to {}", argument, axes[i].name, shape[i], kLargestExtent));
    }
    extents.*axes[i].extent = shape[i];
  }
  return extents;
}

Shape Form::operand_shape(const Extents& extents, int operand) const {
  return with_batch(extents, operand == 0 ? Shape{extents.m, extents.k} : Shape{extents.k, extents.n});
}

Shape Form::result_shape(const Extents& extents) const {
  Shape shape;
  for (const Axis& axis : axes.first(axes.size() - 1)) shape.push_back(extents.*axis.extent);
  return with_batch(extents, shape);
}

const Form& form_of(Operation operation) {
  for (const Form& form : kForms) {
    if (form.operation == operation) return form;
  }
  throw std::invalid_argument(fmt::format("{} cannot be audited; choose gemm or sum", name_of(operation)));
}

}  // namespace ulpbench::audit
