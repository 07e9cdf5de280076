// Operands whose range is hard for a split product, on both sides of the guard's limit.
#pragma once

#include <cmath>
#include <limits>
#include <random>
#include <string>
#include <vector>

#include "reference/numbers/distribution.hpp"
#include "tests/gemm/hard_products.hpp"

namespace ulpbench::testing {

/// In fp32, with K last and a batch of `batch`.
inline std::vector<HardProduct> wide_ranges(std::int64_t m, std::int64_t n, std::int64_t k, std::int64_t batch = 1) {
  std::mt19937 random(m + n + k);
  std::vector<HardProduct> products;
  // `change` gets a normal value, whether it is A's, its line and its k.
  const auto add = [&](std::string name, auto change) {
    HardProduct product{std::move(name), generate(product_input({}, Operand::a, k), {batch, m, k}),
                        generate(product_input({}, Operand::b, k), {batch, n, k})};
    for (Tensor* operand : {&product.a, &product.b}) {
      for (std::int64_t i = 0; i < operand->size(); ++i) {
        operand->set(i, change(operand->at(i), operand == &product.a, i / k, i % k));
      }
    }
    products.push_back(std::move(product));
  };
  for (const int binades : {18, 22, 26, 40, 120}) {
    add("units over 2^" + std::to_string(binades), [&](double x, bool is_a, auto, std::int64_t position) {
      const int exponent = static_cast<int>(position * 37 % (binades + 1)) - binades / 2;
      return std::ldexp(x, is_a ? exponent : -exponent);
    });
  }
  add("a few large values that meet zeros", [&](double x, bool is_a, std::int64_t line, std::int64_t position) {
    if (position != k / 2) return x;
    return is_a ? std::ldexp(x, line % 7 == 0 ? static_cast<int>(line % 45) : 0) : line % 3 == 0 ? 0 : x;
  });
  add("sparse and wide",
      [&](double x, auto...) { return random() % k < 8 ? std::ldexp(x, static_cast<int>(random() % 40)) : 0; });
  add("wide, after zeros", [&](double x, bool, auto, std::int64_t position) {
    return position < k / 2 ? 0 : std::ldexp(x, static_cast<int>(random() % 41) - 20);
  });
  add("every exponent", [&](double x, bool is_a, std::int64_t line, auto) {
    return std::ldexp(x, static_cast<int>((line * (is_a ? 7 : 11) + random() % 12) % 272) - 148);
  });
  add("infinities and NaN", [&](double x, bool, std::int64_t line, auto) {
    using Limits = std::numeric_limits<float>;
    constexpr std::array kValues{Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN(), Limits::max(), 0.0f};
    if (line % 13 == 1) return 0.0;
    return line % 5 == 0 && random() % k < 2 ? kValues[random() % kValues.size()] : x;
  });
  return products;
}

}  // namespace ulpbench::testing
