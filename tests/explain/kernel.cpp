#include "tests/explain/kernel.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "reference/numbers/format.hpp"

namespace ulpbench::explain {
namespace {

/// The CPU's own conversion is several times quicker.
double rounded(double value, Format format, Rounding rounding = Rounding::nearest_even) {
  return format == Format::fp32 && rounding == Rounding::nearest_even ? static_cast<float>(value)
                                                                      : round_to(value, format, rounding);
}

double running_sum(std::span<const double> terms, Format format, Rounding rounding = Rounding::nearest_even) {
  double sum = 0;
  for (const double term : terms) sum = rounded(sum + term, format, rounding);
  return sum;
}

double sum_of_halves(std::span<const double> terms, Format format) {
  if (terms.size() <= 3) return running_sum(terms, format);
  const std::size_t half = terms.size() / 2;
  return rounded(sum_of_halves(terms.first(half), format) + sum_of_halves(terms.subspan(half), format), format);
}

std::vector<double> converted(const Tensor& tensor, Conversion conversion) {
  std::vector<double> values(tensor.size());
  for (std::int64_t at = 0; at < tensor.size(); ++at)
    values[at] = round_to(tensor.at(at), conversion.format, conversion.rounding);
  return values;
}

}  // namespace

double Kernel::add_up(std::vector<double> terms) const {
  if (order == Order::halves) return sum_of_halves(terms, accumulator);
  if (order == Order::backward) std::ranges::reverse(terms);
  if (order == Order::shuffled) std::ranges::shuffle(terms, std::minstd_rand(width));
  if (order == Order::by_magnitude)
    std::ranges::sort(terms, {}, [](double term) { return std::isnan(term) ? 0 : std::abs(term); });
  if (order < Order::halves) return running_sum(terms, accumulator);
  const Format inner = order == Order::lanes                                       ? accumulator
                       : order == Order::cut_blocks || accumulator == Format::fp64 ? Format::fp64
                                                                                   : Format::fp32;
  std::vector<double> parts(order == Order::lanes ? width : terms.size() / width + 1);
  for (std::size_t k = 0; k < terms.size(); ++k) {
    double& part = parts[order == Order::lanes ? k % width : k / width];
    part = rounded(part + terms[k], inner);
  }
  std::ranges::reverse(parts);
  return running_sum(parts, accumulator, order == Order::cut_blocks ? Rounding::toward_zero : Rounding::nearest_even);
}

Tensor Kernel::multiply(const Tensor& left, const Tensor& right) const {
  const std::int64_t k = right.shape()[0];
  const std::int64_t n = right.shape()[1];
  const std::vector<double> rows = converted(left, a);
  const std::vector<double> columns = converted(right.transposed(), b);
  Tensor result(stored, {left.shape()[0], n});
  std::vector<double> terms(k);
  for (std::int64_t at = 0; at < result.size(); ++at) {
    for (std::int64_t term = 0; term < k; ++term) {
      terms[term] = rounded(rows[at / n * k + term] * columns[at % n * k + term], fused ? Format::fp64 : accumulator);
    }
    result.set(at, round_to(add_up(terms), output));
  }
  return result;
}

Tensor Kernel::sum(const Tensor& x) const {
  Tensor ones(DType::fp32, {1, x.shape()[0]});
  std::ranges::fill(ones.as<float>(), 1.0F);
  Tensor result = multiply(ones, x);
  result.reshape({result.size()});
  return result;
}

Factors random_factors(std::int64_t m, std::int64_t n, std::int64_t k, const Draw& draw) {
  return {generate(product_input(draw, Operand::a, k), {m, k}),
          generate(product_input(draw, Operand::b, k), {n, k}).transposed()};
}

std::vector<std::string> tags_of(const std::vector<Cause>& causes) {
  std::vector<std::string> tags(causes.size());
  std::ranges::transform(causes, tags.begin(), [](const Cause& cause) { return name_of(cause.tag); });
  return tags;
}

}  // namespace ulpbench::explain
