// Seeded draws of arithmetics, orders, shapes, distributions and faults.
// ULPBENCH_EXPLAIN_SEED draws others.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>

#include "judge/explain/report/advice.hpp"
#include "reference/numbers/format.hpp"
#include "tests/explain/dice.hpp"
#include "tests/explain/kernel.hpp"

namespace ulpbench::explain {
namespace {

Dice dice_for(int trial) {
  const char* seed = std::getenv("ULPBENCH_EXPLAIN_SEED");
  return {seed == nullptr ? 0 : std::stoull(seed), static_cast<std::uint64_t>(trial)};
}

struct DrawnProduct {
  Draw draw;
  Kernel kernel;
  std::int64_t m = 1;
  std::int64_t n = 1;
  std::int64_t k = 1;

  std::string text() const {
    return fmt::format("{}x{}x{} {} {}, A {}/{}, B {}/{}, accumulator {}, output {}, order {} of {}", m, n, k,
                       name_of(draw.distribution), name_of(draw.type), name_of(kernel.a.format),
                       static_cast<int>(kernel.a.rounding), name_of(kernel.b.format),
                       static_cast<int>(kernel.b.rounding), name_of(kernel.accumulator), name_of(kernel.output),
                       static_cast<int>(kernel.order), kernel.width);
  }
};

DrawnProduct draw_trial(Dice& dice, Distribution distribution, bool converts) {
  DrawnProduct trial{{distribution,
                      dice.one_of({DType::fp32, DType::fp32, DType::fp32, DType::fp16, DType::bf16, DType::fp64}),
                      static_cast<std::uint64_t>(dice.between(0, 1 << 30))}};
  Kernel& kernel = trial.kernel;
  kernel.order = static_cast<Order>(dice.between(0, static_cast<int>(Order::blocks)));
  kernel.width = dice.one_of({5, 12, 24, 40});
  kernel.fused = dice.between(0, 1) == 0;
  Format operands = format_of(trial.draw.type);
  if (operands == Format::fp64) {
    kernel.accumulator = kernel.output = Format::fp64;
    kernel.stored = DType::fp64;
    return trial;
  }
  if (converts && operands == Format::fp32 && dice.between(0, 2) > 0) {
    kernel.a = kernel.b = dice.one_of<Conversion>({{Format::tf32, Rounding::toward_zero},
                                                   {Format::tf32, Rounding::nearest_away},
                                                   {Format::tf32},
                                                   {Format::fp16},
                                                   {Format::bf16},
                                                   {Format::e4m3},
                                                   {Format::e5m2}});
    operands = kernel.a.format;
    if (dice.between(0, 5) == 0) return kernel.a = {Format::fp64}, trial;
  }
  if (converts && operands != Format::fp32 && dice.between(0, 4) == 0) kernel.order = Order::cut_blocks;
  if ((operands == Format::fp16 || operands == Format::bf16) && dice.between(0, 2) > 0) {
    kernel.output = operands;
    kernel.stored = dice.one_of({DType::fp32, dtype_of(operands)});
    if (kernel.order != Order::cut_blocks && dice.between(0, 2) == 0) kernel.accumulator = operands;
  }
  return trial;
}

Distribution any_distribution(Dice& dice) {
  return static_cast<Distribution>(dice.between(0, static_cast<int>(Distribution::cancelling)));
}

/// A count of ones that was rounded to a format which the result's file does not have is taken for a wrong count.
/// The rounding must then be named as a tie.
bool is_excused(const Explanation& found, const DrawnProduct& trial) {
  if (found.verdict != Verdict::fault) return true;
  const bool is_widened_count =
      trial.draw.distribution == Distribution::ones && format_of(trial.kernel.stored) != trial.kernel.output;
  return is_widened_count && !found.ties.empty() && !is_fault(found.ties[0]);
}

TEST(Property, NoHonestProductIsCalledAFault) {
  for (int number = 0; number < 800; ++number) {
    Dice dice = dice_for(number);
    DrawnProduct trial = draw_trial(dice, any_distribution(dice), true);
    trial.m = dice.one_of({std::int64_t{1}, dice.between(2, 6), dice.between(7, 40), dice.between(7, 40)});
    trial.n = dice.one_of({std::int64_t{1}, dice.between(2, 6), dice.between(7, 40), dice.between(7, 40)});
    trial.k = dice.one_of({dice.between(1, 2), dice.between(3, 16), dice.between(17, 200),
                           dice.between(200, 200 + 40000 / (trial.m * trial.n + 8))});
    if (number % 40 == 0) trial.m = trial.n = 90, trial.k = dice.between(1, 70);  // More than a sample holds.
    const auto [a, b] = random_factors(trial.m, trial.n, trial.k, trial.draw);
    const Tensor c = trial.kernel.multiply(a, b);
    const Explanation found = gemm({a}, {b}, {{c}}).results[0];
    EXPECT_TRUE(is_excused(found, trial)) << number << ": " << trial.text() << ": " << one_line(found);
  }
}

TEST(Property, NoHonestSumIsCalledAFault) {
  for (int number = 0; number < 400; ++number) {
    Dice dice = dice_for(number);
    DrawnProduct trial = draw_trial(dice, any_distribution(dice), false);
    trial.n = dice.one_of({std::int64_t{1}, dice.between(2, 8), dice.between(9, 100)});
    trial.k = dice.one_of({dice.between(1, 8), dice.between(9, 500), dice.between(500, 500 + 30000 / trial.n)});
    const Tensor x = generate(sum_input(trial.draw, {trial.k, trial.n}, 0), {trial.k, trial.n});
    const Tensor y = trial.kernel.sum(x);
    const Explanation found = sum({x}, 0, {{y}}).results[0];
    EXPECT_TRUE(is_excused(found, trial)) << number << ": " << trial.text() << ": " << one_line(found);
  }
}

struct Injection {
  const DrawnProduct& trial;
  Dice& dice;
  Tensor a;
  Tensor b;

  Tensor product() const { return trial.kernel.multiply(a, b); }

  void copy_term(std::int64_t to, std::int64_t from, double weight) {
    for (std::int64_t row = 0; row < trial.m; ++row) a.set(row * trial.k + to, weight * a.at(row * trial.k + from));
    for (std::int64_t column = 0; column < trial.n; ++column)
      b.set(to * trial.n + column, b.at(from * trial.n + column));
  }
  Tensor weighted(std::int64_t begin, std::int64_t end, double weight) {
    for (std::int64_t k = begin; k < end; ++k) copy_term(k, k, weight);
    return product();
  }
  Tensor changed(const std::function<double(std::int64_t row, std::int64_t column, double value)>& change) const {
    Tensor c = product();
    for (std::int64_t at = 0; at < c.size(); ++at)
      c.set(at, round_to(change(at / trial.n, at % trial.n, c.at(at)), trial.kernel.output));
    return c;
  }
};

Tensor column_major(const Tensor& matrix) {
  Tensor other = matrix.transposed();
  other.reshape(matrix.shape());
  return other;
}

Tensor stale_tile(Injection& in) {
  const Tensor right = in.product();
  const std::int64_t block = 16 * in.dice.between(1, in.trial.k / 16 - 1);
  for (std::int64_t k = block; k < block + 16; ++k) in.copy_term(k, k - 16, 1);
  return in.changed([&](std::int64_t row, std::int64_t column, double value) {
    return row < 16 && column / 16 == 1 ? value : right.at(row * in.trial.n + column);
  });
}

Tensor flipped_elements(Injection& in) {
  Tensor c = in.product();
  for (std::int64_t left = in.dice.between(1, 3); left > 0; --left) {
    const std::int64_t at = in.dice.between(0, c.size() - 1);
    const double bit = std::ldexp(1, exponent_of(c.at(at)) - static_cast<int>(in.dice.between(1, 6)));
    c.set(at, c.at(at) + (std::fmod(std::abs(c.at(at)), 2 * bit) >= bit ? -1 : 1) * std::copysign(bit, c.at(at)));
  }
  return c;
}

Tensor strided_rows(Injection& in) {
  const Tensor right = in.product();
  const std::int64_t n = in.trial.n;
  const std::int64_t stride = in.dice.one_of({2 * n, n + in.dice.between(1, 16), n - in.dice.between(1, 8)});
  Tensor c(right.dtype(), right.shape());
  for (std::int64_t at = 0; at < right.size(); ++at) {
    if (at / n * stride + at % n < c.size()) c.set(at / n * stride + at % n, right.at(at));
  }
  return c;
}

Tensor strided_operand(Injection& in) {
  Tensor& operand = in.dice.between(0, 1) == 0 ? in.a : in.b;
  const Tensor right = operand;
  const std::int64_t pitch = right.shape()[1];
  const std::int64_t stride = pitch - in.dice.between(1, pitch / 2);
  for (std::int64_t at = 0; at < right.size(); ++at) operand.set(at, right.at(at / pitch * stride + at % pitch));
  return in.product();
}

struct Fault {
  std::string name;
  std::vector<std::string> tags;
  std::function<Tensor(Injection&)> inject;
  /// The share that must be named. The rest may be missed or unexplained, but never named as something else.
  double least_rate = 0.9;
};

std::vector<Fault> faults() {
  return {
      {"TailOfK",
       {"missing-terms"},
       [](Injection& in) { return in.weighted((in.trial.k - 1) / 16 * 16, in.trial.k, 0); }},
      {"OneTerm",
       {"missing-terms"},
       [](Injection& in) {
         const std::int64_t k = in.dice.between(0, in.trial.k - 1);
         return in.weighted(k, k + 1, 0);
       }},
      {"RepeatedRange",
       {"repeated-terms"},
       [](Injection& in) {
         const std::int64_t k = in.dice.between(0, in.trial.k - 12);
         return in.weighted(k, k + in.dice.between(1, 12), 2);
       }},
      {"StaleTile", {"missing-terms", "repeated-terms"}, stale_tile, 0.8},
      {"Scale",
       {"scaled"},
       [](Injection& in) {
         const double factor = in.dice.one_of({0.5, -1.0, 1 / std::sqrt(in.trial.k), 1.0371});
         return in.changed([=](std::int64_t, std::int64_t, double value) { return factor * value; });
       },
       0.8},
      {"FlippedBits", {"isolated-elements"}, flipped_elements, 0.8},
      {"EdgeTiles",
       {"unwritten-region"},
       [](Injection& in) {
         const double fill = in.dice.one_of({0.0, kNan, -1.0});
         return in.changed([&](std::int64_t row, std::int64_t column, double value) {
           return row >= (in.trial.m - 1) / 16 * 16 || column >= in.trial.n / 16 * 16 ? fill : value;
         });
       }},
      {"RowStride", {"row-stride"}, strided_rows},
      {"OperandStride", {"operand-stride"}, strided_operand},
      {"ColumnMajorResult", {"transposed-result"}, [](Injection& in) { return column_major(in.product()); }},
      {"ColumnMajorOperand",
       {"transposed-operand"},
       [](Injection& in) {
         Tensor& operand = in.dice.between(0, 1) == 0 ? in.a : in.b;
         operand = column_major(operand);
         return in.product();
       }},
      {"ColumnMajorGemm",
       {"swapped-operands"},
       [](Injection& in) {
         in.a.reshape({in.trial.k, in.trial.m});
         in.b.reshape({in.trial.n, in.trial.k});
         return column_major(in.trial.kernel.multiply(in.a.transposed(), in.b.transposed()));
       }},
      {"OtherOperand",
       {"unexplained"},
       [](Injection& in) {
         Draw other = in.trial.draw;
         ++other.seed;
         in.a = random_factors(in.trial.m, 1, in.trial.k, other).a;
         return in.product();
       },
       0.8},
  };
}

class InjectedFault : public testing::TestWithParam<int> {};

TEST_P(InjectedFault, IsNamedAndNeverMisnamed) {
  constexpr int kTrials = 40;
  const Fault fault = faults()[GetParam()];
  int named = 0;
  int unexplained = 0;
  for (int number = 0; number < kTrials; ++number) {
    Dice dice = dice_for(1000 * GetParam() + number);
    DrawnProduct trial = draw_trial(
        dice, dice.one_of({Distribution::normal, Distribution::normal, Distribution::uniform, Distribution::integers}),
        true);
    trial.m = dice.between(17, 40);
    trial.n = dice.between(32, 48);
    trial.k = dice.between(33, 150);
    auto [a, b] = random_factors(trial.m, trial.n, trial.k, trial.draw);
    Injection injection{trial, dice, a, b};
    const Tensor c = fault.inject(injection);
    const Explanation found = gemm({a}, {b}, {{c}}).results[0];
    // Only more columns than terms can show that the rows are products of other values.
    const bool shows_other_values = fault.name == "OtherOperand" && trial.n > trial.k &&
                                    tags_of(found) == std::vector<std::string>{"other-operand-values"};
    if (tags_of(found) == fault.tags || shows_other_values) {
      ++named;
      continue;
    }
    const std::string account = fmt::format("{}: {}: {}", number, trial.text(), one_line(found));
    fmt::print("not named: {}\n", account);
    if (found.verdict != Verdict::fault) continue;
    ++unexplained;
    EXPECT_EQ(name_of(found.causes[0].tag), "unexplained") << account;
  }
  fmt::print("{}: {} named, {} unexplained, {} missed\n", fault.name, named, unexplained,
             kTrials - named - unexplained);
  EXPECT_GE(named, fault.least_rate * kTrials);
}

INSTANTIATE_TEST_SUITE_P(Property, InjectedFault, testing::Range(0, static_cast<int>(faults().size())),
                         [](const auto& fault) { return faults()[fault.param].name; });

}  // namespace
}  // namespace ulpbench::explain
