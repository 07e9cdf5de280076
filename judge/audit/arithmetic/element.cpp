#include "judge/audit/arithmetic/element.hpp"

#include "reference/numbers/bulk.hpp"

namespace ulpbench::audit {

ProbedElement::ProbedElement(const ProbeLines& lines, std::int64_t row, std::int64_t column, double observed)
    : products_(1), factors_(1), observed_(observed) {
  const std::int64_t k = lines[0].shape()[1];
  std::vector<double> a(k);
  std::vector<double> b(k);
  load_values(lines[0], row * k, a);
  load_values(lines[1], column * k, b);
  const auto factor = [](double value) {
    return factor_of(static_cast<float>(value), traits_of(Format::fp32).min_exponent);
  };
  for (std::int64_t i = 0; i < k; ++i) {
    products_.push_back(a[i] * b[i]);
    factors_.push_back({factor(a[i]), factor(b[i])});
  }
}

double ProbedElement::on_cuda_cores(std::span<const TermIndex> places, Format accumulator) const {
  if (accumulator == Format::fp32) {
    float sum = 0;
    for (const TermIndex place : places) sum += static_cast<float>(products_[place + 1]);
    return sum;
  }
  double sum = 0;
  for (const TermIndex place : places) sum = round_to(sum + products_[place + 1], accumulator);
  return sum;
}

template <Format kAccumulator>
float ProbedElement::on_tensor_cores(std::span<const TermIndex> places, const TensorCore& core) const {
  using Sum = BlockSum<kAccumulator>;
  std::uint32_t code = 0;
  for (std::size_t first = 0; first < places.size(); first += core.block_length) {
    const auto block = places.subspan(first, std::min<std::size_t>(core.block_length, places.size() - first));
    int largest = Sum::first_exponent(code, core);
    for (const TermIndex place : block) {
      const auto& [a, b] = factors_[place + 1];
      largest = std::max(largest, a.exponent + b.exponent);
    }
    std::array<int, 2> sums = {0, 0};
    for (std::size_t i = 0; i < block.size(); ++i) {
      const auto& [a, b] = factors_[block[i] + 1];
      sums[i / 16] += cut_product(a, b, largest, core.aligned_bits);
    }
    code = Sum::finish(code, largest, sums[0], sums[1], core);
  }
  return Sum::value_of(code);
}

float ProbedElement::fp8_on_fp16_unit(std::span<const TermIndex> places, const TensorCore& core) const {
  float sum = 0;
  std::array<TermIndex, 32> instruction;
  for (std::size_t first = 0; first < places.size(); first += instruction.size()) {
    for (std::size_t k = 0; k < instruction.size(); ++k) {
      instruction[k % 4 / 2 * 16 + k / 4 * 2 + k % 2] = first + k < places.size() ? places[first + k] : kPadding;
    }
    sum += on_tensor_cores<Format::fp32>(instruction, core);
  }
  return sum;
}

bool ProbedElement::is_given_by(const Arithmetic& arithmetic) const {
  const GemmArithmetic& products = arithmetic.products;
  const TensorCore core = arithmetic.core();
  const auto running_sum = [&](std::span<const TermIndex> places) -> Sums {
    if (products.multiplier != Multiplier::tensor_core) return {on_cuda_cores(places, products.accumulator)};
    if (core.fp8_on_fp16_unit) return {fp8_on_fp16_unit(places, core)};
    if (products.accumulator == Format::fp16) return {on_tensor_cores<Format::fp16>(places, core)};
    return {on_tensor_cores<Format::fp32>(places, core)};
  };
  const double sum = arithmetic.exact ? 0 : add_in_order(arithmetic, std::ssize(products_) - 1, running_sum)[0];
  return round_to(sum, arithmetic.result.format, arithmetic.result.rounding) == observed_;
}

}  // namespace ulpbench::audit
