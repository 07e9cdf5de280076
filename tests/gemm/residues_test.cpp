// The arithmetic of the kernels that multiply by residues, run on the CPU, and the panels that they are planned in.
#include <gtest/gtest.h>

#include <cstring>
#include <random>

#include "kernels/gemm/residue_panels.hpp"
#include "kernels/gemm/residues/rounding.hpp"
#include "launch/binding.hpp"
#include "reference/numbers/distribution.hpp"
#include "tests/gemm/hard_products.hpp"
#include "tests/reference/same_bits.hpp"

namespace ulpbench::testing {
namespace {

using namespace kernels::residues;

TEST(Modulus, GivesSignedBytesThatAreCongruent) {
  std::mt19937_64 random(1);
  for (int i = 0; i < kernels::kMostModuli; ++i) {
    for (int trial = 0; trial < 2000; ++trial) {
      const auto any = static_cast<std::int64_t>(random()) >> (1 + trial % 63);
      const std::int64_t integers[] = {any, -any, INT64_MAX - trial, INT64_MIN + trial};
      const auto residues = std::bit_cast<std::array<std::int8_t, 4>>(kModuli[i].residues_of(integers));
      for (int j = 0; j < 4; ++j) ASSERT_TRUE((kernels::Int128{integers[j]} - residues[j]) % kCoprimes[i] == 0);
    }
  }
}

TEST(Modulus, ReducesTheLargestSumsOfAPanel) {
  for (int i = 0; i < kernels::kMostModuli; ++i) {
    const auto modulus = static_cast<std::int32_t>(kCoprimes[i]);
    for (std::int32_t step = 0; step < 600; ++step) {
      const std::int32_t sums[] = {128 * 128 * kLongestSum - step, -128 * 127 * kLongestSum + step, step, -step};
      const auto remainders = std::bit_cast<std::array<std::uint8_t, 4>>(kModuli[i].remainders_of(sums));
      for (int j = 0; j < 4; ++j) ASSERT_EQ(remainders[j], (sums[j] % modulus + modulus) % modulus);
    }
  }
}

TEST(Basis, RebuildsIntegersUpToItsLimit) {
  for (int count = 1; count <= kernels::kMostModuli; ++count) {
    const Basis& basis = kBases[count - 1];
    for (int step = 0; step < 250; ++step) {
      const kernels::Int128 integer = (static_cast<kernels::Int128>(basis.limit()) - step / 2) * (step % 2 * 2 - 1);
      Rebuilding sum;
      for (int i = 0; i < count; ++i) {
        sum.add(static_cast<std::uint32_t>((integer % kCoprimes[i] + kCoprimes[i]) % kCoprimes[i]), basis.weights[i]);
      }
      ASSERT_TRUE(sum.finish(basis) == integer) << count << " moduli, step " << step;
    }
  }
}

TEST(Rounding, IsSettledOnlyIfBothEndsOfTheIntervalRoundAlike) {
  std::mt19937_64 random(3);
  int settled = 0;
  constexpr int kTrials = 100'000;
  for (int trial = 0; trial < kTrials; ++trial) {
    const Encoding encoding = encoding_of(launch::kernel_type(kResultTypes[trial % 4]));
    // Near a power of two or a tie, in the normal range, among the subnormals or at overflow.
    const int ulp = 8 + static_cast<int>(random() % 50);
    const auto up_to_an_ulp = [&] { return static_cast<std::int64_t>(random() >> (64 - ulp) >> random() % 12); };
    const kernels::Int128 halves = (kernels::Int128{2} << encoding.fraction_bits) + static_cast<int>(random() % 5) - 2;
    const kernels::Int128 integer = (halves << (ulp - 1)) + up_to_an_ulp() - up_to_an_ulp();
    const int range = 1 << (encoding.exponent_bits - 1);
    const int top = std::array{0, range, 1 - range - static_cast<int>(random() % 60)}[random() % 3];
    const int exponent = top - ulp - encoding.fraction_bits;
    const auto radius = static_cast<float>(up_to_an_ulp());
    const Settled middle = round_integer(integer, exponent, radius, encoding);
    if (!middle.is_settled) continue;
    ++settled;
    const auto reach = static_cast<std::int64_t>(radius);
    ASSERT_EQ(round_integer(integer - reach, exponent, 0, encoding).bits, middle.bits) << trial;
    ASSERT_EQ(round_integer(integer + reach, exponent, 0, encoding).bits, middle.bits) << trial;
  }
  EXPECT_GT(settled, kTrials / 2);
}

/// An operand through the stages `measure_lines` and `encode`.
template <class Real>
struct Encoded {
  explicit Encoded(const Tensor& stored) : k(stored.shape().back()) {
    for (std::int64_t i = 0; i < stored.size(); ++i) values.push_back(static_cast<Real>(stored.at(i)));
    for (std::int64_t first = 0; first < stored.size(); first += k) {
      typename Fields<Real>::Bits largest = 0;
      for (std::int64_t i = first; i < first + k; ++i) largest = std::max(largest, Fields<Real>::magnitude(values[i]));
      Line& line = lines.emplace_back(line_with_largest<Real>(largest));
      int lowest = INT32_MAX;
      for (std::int64_t i = first; i < first + k && line.content == Content::numbers; ++i) {
        line.squares += square_above(Fields<Real>::value(values[i]), line.top);
        if (values[i] != 0) line.occupied |= std::uint64_t{1} << ((i - first) >> stretch_shift(static_cast<int>(k)));
        lowest = std::min(lowest, lowest_bit(Fields<Real>::value(values[i])));
      }
      ++histogram.lines[moduli_to_hold(line, lowest, kBases.data())];
    }
  }

  void encode(int moduli, bool counts_losses) {
    for (Line& line : lines) line.shift = shift_of(line, kBases[moduli - 1]);
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
      Line& line = lines[i / k];
      const Real value = line.content == Content::numbers ? values[i] : 0;
      const Rounded rounded = scale_and_round(Fields<Real>::value(value), line.shift);
      if (counts_losses) line.lost += rounded.lost;
      const std::int64_t integers[4] = {rounded.integer};
      for (int j = 0; j < moduli; ++j) planes[j].push_back(static_cast<std::int8_t>(kModuli[j].residues_of(integers)));
    }
  }

  std::int64_t k;
  std::vector<Real> values;
  std::vector<Line> lines;
  ModuliHistogram histogram{};
  std::vector<std::int8_t> planes[kernels::kMostModuli];
};

struct Outcome {
  Tensor result;
  int moduli = 0;
  int unsettled = 0;
};

/// With `is_exact`, `moduli` is the usual number.
template <class Real>
Outcome multiply_by_residues(const HardProduct& product, DType result, int moduli, bool is_exact) {
  Encoded<Real> a(product.a);
  Encoded<Real> b(product.b);
  const std::int64_t n = std::ssize(b.lines);
  Outcome outcome{Tensor(result, {1, std::ssize(a.lines), n}),
                  is_exact ? choose_moduli(a.histogram, b.histogram, moduli) : moduli};
  a.encode(outcome.moduli, is_exact);
  b.encode(outcome.moduli, is_exact);
  const Basis& basis = kBases[outcome.moduli - 1];
  const Encoding encoding = encoding_of(launch::kernel_type(result));
  for (std::int64_t index = 0; index < outcome.result.size(); ++index) {
    const std::int64_t row = index / n * a.k;
    const std::int64_t column = index % n * a.k;
    Rebuilding integer;
    for (int i = 0; i < outcome.moduli; ++i) {
      const std::int8_t* x = &a.planes[i][row];
      const std::int8_t* y = &b.planes[i][column];
      std::int32_t sums[4] = {};
      for (std::int64_t k = 0; k < a.k; ++k) sums[0] += x[k] * y[k];
      integer.add(kModuli[i].remainders_of(sums), basis.weights[i]);
    }
    Settled element = settle(integer.finish(basis), Scaled(a.lines[index / n]), Scaled(b.lines[index % n]), encoding);
    if (!element.is_settled && !never_meet(a.lines[index / n], b.lines[index % n])) {
      ++outcome.unsettled;
      LongDot dot;
      for (std::int64_t k = 0; k < a.k; ++k) dot.add(a.values[row + k], b.values[column + k]);
      element.bits = dot.finish(encoding);
    }
    std::memcpy(&outcome.result.bytes()[index * size_of(result)], &element.bits, size_of(result));
  }
  return outcome;
}

TEST(Residues, GiveMpfrsProductHoweverManyModuliAreUsual) {
  for (const DType stored : {DType::fp32, DType::fp16}) {
    for (const HardProduct& product : hard_products(stored, 24, 7, 37)) {
      for (const DType result : kResultTypes) {
        const Tensor expected = true_product(product, result);
        for (const int usual : {1, 11}) {
          EXPECT_TRUE(same_bits(multiply_by_residues<float>(product, result, usual, true).result, expected))
              << product.name << " in " << name_of(stored) << " to " << name_of(result);
        }
      }
    }
  }
}

TEST(Residues, GiveTheReplayOfFp64Int8WithAnyNumberOfModuli) {
  for (const HardProduct& product : hard_products(DType::fp64, 10, 7, 37)) {
    for (const Variant& variant : moduli_sweep()) {
      const DType result = variant.gemm().moduli % 3 == 0 ? DType::fp32 : DType::fp64;
      EXPECT_TRUE(
          same_bits(multiply_by_residues<double>(product, result, variant.gemm().moduli, false).result,
                    replay_gemm(variant.gemm(), product.a, product.b, {.layout = Layout::nt, .result_type = result})))
          << product.name << ' ' << variant.name;
    }
  }
}

TEST(Residues, AgreeWithTheReplayWhenTheNormNeedsMoreBitsThanTheModuliHave) {
  GemmArithmetic arithmetic = moduli_sweep().front().gemm();
  for (const HardProduct& product : hard_products(DType::fp64, 10, 7, 37)) {
    for (arithmetic.moduli = 1; arithmetic.moduli <= 4; ++arithmetic.moduli) {
      EXPECT_TRUE(
          same_bits(multiply_by_residues<double>(product, DType::fp64, arithmetic.moduli, false).result,
                    replay_gemm(arithmetic, product.a, product.b, {.layout = Layout::nt, .result_type = DType::fp64})))
          << product.name << ' ' << arithmetic.moduli;
    }
  }
}

Outcome exact_on(Distribution distribution, DType stored) {
  const Draw draw{distribution, stored};
  return multiply_by_residues<float>({"", generate(product_input(draw, Operand::a, 4096), {1, 16, 4096}),
                                      generate(product_input(draw, Operand::b, 4096), {1, 16, 4096})},
                                     DType::fp32, 11, true);
}

TEST(Residues, TakeTheModuliThatTheDataNeeds) {
  EXPECT_EQ(exact_on(Distribution::normal, DType::fp32).moduli, 11);
  EXPECT_LT(exact_on(Distribution::normal, DType::fp16).moduli, 9);
  for (const Distribution hard : {Distribution::wide, Distribution::cancelling}) {
    const Outcome outcome = exact_on(hard, DType::fp32);
    EXPECT_GT(outcome.moduli, 11) << name_of(hard);
    EXPECT_LE(outcome.unsettled, 1) << name_of(hard);
  }
}

TEST(Residues, NeedNoDotProductWhereLinesThatLoseBitsNeverMeet) {
  HardProduct product{"", Tensor(DType::fp32, {1, 1, 1000}), Tensor(DType::fp32, {1, 1, 1000})};
  product.a.set(0, 1e30);
  product.a.set(1, 1e-30);
  product.b.set(999, 1);
  EXPECT_EQ(multiply_by_residues<float>(product, DType::fp32, 11, true).unsettled, 0);
  product.b.set(1, 1);
  const Outcome reduction = multiply_by_residues<float>(product, DType::fp32, 11, true);
  EXPECT_EQ(reduction.unsettled, 1);
  EXPECT_EQ(reduction.result.at(0), 1e-30F);
}

TEST(Panels, FitInTwoGibibytesAtAnySize) {
  std::mt19937_64 random(2);
  const auto extent = [&] { return static_cast<std::int64_t>(random() % (std::uint64_t{1} << random() % 31)); };
  for (int trial = 0; trial < 3000; ++trial) {
    const auto method = trial % 2 == 0 ? kernels::GemmMethod::exact : kernels::GemmMethod::fp64_int8;
    const kernels::Gemm problem{.method = method, .m = extent(), .n = extent(), .k = extent(), .batch = extent()};
    const Panels panels = plan_panels(problem);
    SCOPED_TRACE(to_string({problem.batch, problem.m, problem.n, problem.k}));
    ASSERT_LE(Regions(panels).end, std::int64_t{2} << 30);
    ASSERT_GT(std::min({panels.products, panels.rows, panels.columns, panels.k}), 0);
    ASSERT_LE(panels.k, kLongestSum);
    ASSERT_EQ(panels.cuts_k, panels.k < problem.k);
    ASSERT_EQ(panels.rows % kPadding + panels.columns % kPadding + panels.k % 128, 0);
  }
}

TEST(Panels, AreWholeWhenTheyFitAndOtherwiseEncodeEachOperandOnce) {
  const Panels whole = plan_panels({.method = kernels::GemmMethod::exact, .m = 4096, .n = 4096, .k = 4096});
  EXPECT_EQ(std::tuple(whole.rows, whole.columns, whole.k), std::tuple(4096, 4096, 4096));
  const Panels cut = plan_panels({.method = kernels::GemmMethod::fp64_int8, .m = 8192, .n = 8192, .k = 8192});
  EXPECT_EQ(std::tuple(cut.rows, cut.columns, cut.k), std::tuple(8192, 4096, 8192));
}

}  // namespace
}  // namespace ulpbench::testing
