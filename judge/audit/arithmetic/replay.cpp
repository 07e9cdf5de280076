// An arithmetic's bits on whole operands. `replay_gemm` computes each running sum.
#include <fmt/format.h>

#include <cmath>
#include <stdexcept>
#include <utility>

#include "judge/audit/arithmetic/arithmetic.hpp"
#include "reference/gemm/exact.hpp"
#include "reference/gemm/extents.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::audit {
namespace {

/// The lines with only these places, in this order.
template <class Real>
Tensor gathered(const Tensor& lines, std::span<const TermIndex> places) {
  Shape shape = lines.shape();
  const std::int64_t k = std::exchange(shape.back(), std::ssize(places));
  Tensor piece(lines.dtype(), shape);
  Real* to = piece.as<Real>().data();
  for (std::int64_t start = 0; start < lines.size(); start += k) {
    for (const TermIndex place : places) *to++ = place == kPadding ? 0 : lines.as<Real>()[start + place];
  }
  return piece;
}

Sums sums_of(const Tensor& tensor) { return {tensor.as<double>().begin(), tensor.as<double>().end()}; }

/// With `round_to_odd`, the last bit of an inexact sum is set, so that a later rounding to a narrower format is right.
Sums exact_sums(const Tensor& rows, const Tensor& columns, bool round_to_odd) {
  Sums sums;
  for (const long double exact : exact_product(rows, columns, {.layout = Layout::nt})) {
    double& sum = sums.emplace_back(static_cast<double>(exact));
    if (round_to_odd && std::bit_cast<std::uint64_t>(sum) % 2 == 0) sum = std::nexttoward(sum, exact);
  }
  return sums;
}

Sums unrounded_sums(const Arithmetic& arithmetic, const Tensor& rows, const Tensor& columns,
                    const GemmExtents& extents) {
  if (arithmetic.exact) return exact_sums(rows, columns, arithmetic.result.format != Format::fp64);
  GemmOptions options{.order = {arithmetic.arch, arithmetic.path}, .layout = Layout::nt, .result_type = DType::fp64};
  if (const auto plain = as_plain(arithmetic)) {
    options.order = plain->second;
    return sums_of(replay_gemm(plain->first, rows, columns, options));
  }
  const bool wide = rows.dtype() == DType::fp64 || columns.dtype() == DType::fp64;
  const Tensor a = rows.cast(wide ? DType::fp64 : DType::fp32);
  const Tensor b = columns.cast(a.dtype());
  const auto gather = wide ? gathered<double> : gathered<float>;
  return add_in_order(arithmetic, extents.k, [&](std::span<const TermIndex> places) {
    return sums_of(replay_gemm(arithmetic.products, gather(a, places), gather(b, places), options));
  });
}

}  // namespace

Tensor replay_lines(const Arithmetic& arithmetic, const Tensor& rows, const Tensor& columns) {
  const GemmExtents extents = gemm_extents(rows.shape(), columns.shape(), Layout::nt);
  Shape shape = rows.shape().size() >= columns.shape().size() ? rows.shape() : columns.shape();
  shape.end()[-2] = extents.m;
  shape.end()[-1] = extents.n;
  Tensor result(arithmetic.result_type, shape);
  if (result.size() == 0) return result;
  const Sums sums = unrounded_sums(arithmetic, rows, columns, extents);
  for (std::int64_t i = 0; i < result.size(); ++i) {
    result.set(i, round_to(sums[i], arithmetic.result.format, arithmetic.result.rounding));
  }
  return result;
}

Tensor replay(const Arithmetic& arithmetic, std::span<const Tensor> operands) {
  const Form& form = form_of(arithmetic.operation);
  if (operands.size() != form.operands.size()) {
    throw std::invalid_argument(fmt::format("this is the arithmetic of a {}, which takes {} operand{}, not {}",
                                            name_of(form.operation), form.operands.size(), form.multiplies() ? "s" : "",
                                            operands.size()));
  }
  if (form.multiplies()) {
    gemm_extents(operands[0].shape(), operands[1].shape(), Layout::nn);  // So that an error has the shapes as given.
    return replay_lines(arithmetic, operands[0], operands[1].transposed());
  }
  Tensor terms = operands[0];
  const Shape shape = sum_result_shape(terms.shape(), -1);
  Tensor ones(terms.dtype(), {1, terms.shape().back()});
  for (std::int64_t k = 0; k < ones.size(); ++k) ones.set(k, 1);
  terms.reshape({element_count(shape), ones.size()});
  Tensor result = replay_lines(arithmetic, terms, ones);
  result.reshape(shape);
  return result;
}

}  // namespace ulpbench::audit
