#include "tests/gemm/hard_products.hpp"

#include <cmath>
#include <random>

#include "reference/numbers/distribution.hpp"
#include "reference/numbers/format.hpp"
#include "tests/support/unrounded.hpp"

namespace ulpbench::testing {
namespace {

class Builder {
 public:
  Builder(DType stored, int m, int n, int k)
      : stored_(stored), traits_(traits_of(format_of(stored))), m_(m), n_(n), k_(k) {}

  HardProduct drawn(Distribution distribution) const {
    const Draw draw{distribution, stored_, 5};
    return {std::string(name_of(distribution)), generate(product_input(draw, Operand::a, k_), {1, m_, k_}),
            generate(product_input(draw, Operand::b, k_), {1, n_, k_})};
  }

  /// A value, half of its last bit in the result's type, and then nothing or a speck either way. A pair of large terms
  /// that cancel pushes the speck out of the row's integers. B's columns are powers of two.
  HardProduct ties(DType result) {
    const int bits = traits_of(format_of(result)).fraction_bits;
    HardProduct product = filled("ties of " + std::string(name_of(result)), [](int, int) { return 0.0; });
    for (int row = 0; row < m_; ++row) {
      const int top = std::min(traits_.max_exponent - 1, 12) - row % 2;
      const double large = row % 4 == 0 ? 0 : number(between(top, traits_.max_exponent - 1));
      const double terms[] = {std::ldexp(sign(), top),
                              std::ldexp(between(-1, 1), top - bits),
                              std::ldexp(sign(), top - bits - 1),
                              std::ldexp(row % 3 - 1, std::max(top - bits - between(2, 90), lowest())),
                              large,
                              -large};
      for (int i = 0; i < 6; ++i) product.a.set(row * k_ + (row + i * (k_ / 6)) % k_, terms[i]);
    }
    for (int i = 0; i < n_ * k_; ++i) product.b.set(i, std::ldexp(i / k_ % 2 == 0 ? 1 : -1, i / k_ % 5 - 2));
    return product;
  }

  HardProduct any_exponent() {
    return filled("any exponent", [&](int, int) { return number(between(lowest(), traits_.max_exponent - 1)); });
  }

  /// The lines' scales run over the whole range, so that results overflow, are subnormal, and underflow.
  HardProduct any_scale() {
    int scale = 0;
    return filled("any scale", [&](int, int k) {
      if (k == 0) scale = between(lowest(), traits_.max_exponent - 1);
      return number(scale - between(0, 3));
    });
  }

  /// The second half of K undoes the first, however large its terms, but for the last term of some rows.
  HardProduct cancelled() {
    HardProduct product = any_exponent();
    product.name = "cancelled";
    const int half = k_ / 2;
    for (Tensor* operand : {&product.a, &product.b}) {
      const bool is_a = operand == &product.a;
      for (int i = 0; i < operand->size(); ++i) {
        if (i % k_ >= 2 * half && is_a && i / k_ % 2 == 0) operand->set(i, 0);
        if (i % k_ >= half && i % k_ < 2 * half) operand->set(i, (is_a ? -1 : 1) * operand->at(i - half));
      }
    }
    return product;
  }

  /// Each line has a short run of values, so most pairs of lines never meet, and some only in one term.
  HardProduct banded() {
    int start = 0;
    return filled("banded", [&](int, int k) {
      if (k == 0) start = between(0, k_ - 1);
      return k >= start && k <= start + k_ / 8 ? number(between(lowest(), traits_.max_exponent - 1)) : 0;
    });
  }

  /// Constant lines are parallel, so their dot product is the product of their norms.
  HardProduct parallel() {
    double value = 0;
    return filled("parallel", [&](int line, int k) {
      if (k == 0) value = line % 4 == 0 ? sign() * largest_finite(format_of(stored_)) : number(0);
      return value;
    });
  }

  HardProduct specials() {
    const double specials[] = {kInfinity, -kInfinity, kNan, 0.0, -0.0, std::ldexp(1, lowest())};
    return filled("specials", [&](int line, int k) {
      if (line % 5 == 0) return k % 2 == 0 ? 0.0 : -0.0;
      return line % 5 > 1 && k < 3 ? specials[between(0, 5)] : number(between(-3, traits_.max_exponent - 1));
    });
  }

 private:
  int lowest() const { return traits_.min_exponent - traits_.fraction_bits; }
  int between(int low, int high) { return low + static_cast<int>(random_() % (high - low + 1)); }
  double sign() { return random_() % 2 == 0 ? 1 : -1; }
  double number(int exponent) {
    const double significand = 1 + static_cast<double>(random_() >> 12) * 0x1p-52;
    return sign() * std::ldexp(significand, exponent);
  }

  /// `value` takes a line and k.
  HardProduct filled(std::string name, auto value) {
    HardProduct product{std::move(name), Tensor(stored_, {1, m_, k_}), Tensor(stored_, {1, n_, k_})};
    for (Tensor* operand : {&product.a, &product.b}) {
      for (int i = 0; i < operand->size(); ++i) operand->set(i, value(i / k_, i % k_));
    }
    return product;
  }

  DType stored_;
  FormatTraits traits_;
  int m_;
  int n_;
  int k_;
  std::mt19937_64 random_{11};
};

}  // namespace

std::vector<HardProduct> hard_products(DType stored, int m, int n, int k) {
  Builder builder(stored, m, n, k);
  std::vector<HardProduct> products{builder.any_exponent(), builder.any_scale(), builder.cancelled(),
                                    builder.banded(),       builder.parallel(),  builder.specials()};
  for (const DType result : kResultTypes) products.push_back(builder.ties(result));
  for (const char* name : {"normal", "uniform", "integers", "ones", "wide", "cancelling", "outliers", "units"}) {
    products.push_back(builder.drawn(parse_distribution(name)));
  }
  return products;
}

Tensor true_product(const HardProduct& product, DType result) {
  const std::int64_t m = product.a.shape()[1];
  const std::int64_t n = product.b.shape()[1];
  const std::int64_t k = product.a.shape()[2];
  const Tensor a = product.a.cast(DType::fp64);
  const Tensor b = product.b.cast(DType::fp64);
  const double* rows = a.as<double>().data();
  const double* columns = b.as<double>().data();
  Tensor rounded(result, {1, m, n});
  for (std::int64_t i = 0; i < m * n; ++i) {
    Unrounded sum;
    for (std::int64_t term = 0; term < k; ++term) sum.add(rows[i / n * k + term], columns[i % n * k + term]);
    rounded.set(i, result == DType::fp64 ? sum.to_double() : sum.to_odd_double());
  }
  return rounded;
}

}  // namespace ulpbench::testing
