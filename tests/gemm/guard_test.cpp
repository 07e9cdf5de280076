// What the guard promises of the split variants, held against true products by MPFR.
#include <gtest/gtest.h>

#include "reference/gemm/bound.hpp"
#include "tests/gemm/wide_ranges.hpp"
#include "tests/reference/same_bits.hpp"
#include "ulpbench/variants.hpp"

namespace ulpbench::testing {
namespace {

constexpr GemmOptions kKLast{.layout = Layout::nt};

const GemmArithmetic& arithmetic_of(const char* name) { return find_variant(Operation::gemm, name).gemm(); }

Tensor magnitudes_of(Tensor operand) {
  for (float& value : operand.as<float>()) value = std::abs(value);
  return operand;
}

TEST(Guard, KeepsEveryElementNearTheTruthWhateverTheRange) {
  for (const int k : {2, 64, 300}) {
    for (const HardProduct& product : wide_ranges(40, 40, k)) {
      const Tensor truth = true_product(product, DType::fp64);
      const Tensor sizes = true_product({"", magnitudes_of(product.a), magnitudes_of(product.b)}, DType::fp64);
      for (const auto& [name, share] : {std::pair{"fp16x3", 0x1p-19}, {"tf32x3", 0x1p-19}, {"bf16x3", 0x1p-14}}) {
        const Tensor result = replay_gemm(arithmetic_of(name), product.a, product.b, kKLast);
        const std::vector<double> bounds = error_bounds(arithmetic_of(name), product.a, product.b, kKLast);
        for (std::int64_t i = 0; i < truth.size(); ++i) {
          const double rounded = static_cast<float>(truth.at(i));
          if (!std::isfinite(rounded)) {
            ASSERT_TRUE(result.at(i) == rounded || (std::isnan(result.at(i)) && std::isnan(rounded)))
                << name << ", " << product.name << ": " << result.at(i) << " for " << rounded;
            continue;
          }
          const double error = std::abs(result.at(i) - truth.at(i));
          ASSERT_LE(error, share * sizes.at(i) + k * 0x1p-147) << name << ", " << product.name << ", K = " << k;
          ASSERT_LE(error, bounds[i]) << name << ", " << product.name << ", K = " << k;
        }
      }
    }
  }
}

TEST(Guard, LeavesOrdinaryInputsTheirBits) {
  for (const char* name : {"fp16x3", "tf32x3", "bf16x3"}) {
    GemmArithmetic unguarded = arithmetic_of(name);
    unguarded.guard = Guard::none;
    for (const char* distribution : {"normal", "uniform", "integers", "wide", "cancelling", "outliers"}) {
      const Draw draw{parse_distribution(distribution)};
      const Tensor a = generate(product_input(draw, Operand::a, 2048), {48, 2048});
      const Tensor b = generate(product_input(draw, Operand::b, 2048), {48, 2048});
      EXPECT_TRUE(same_bits(replay_gemm(arithmetic_of(name), a, b, kKLast), replay_gemm(unguarded, a, b, kKLast)))
          << name << ", " << distribution;
    }
  }
}

TEST(Guard, IsWhatSavesColumnsInDifferentUnits) {
  const Draw draw{Distribution::units};
  const HardProduct product{"", generate(product_input(draw, Operand::a, 256), {1, 8, 256}),
                            generate(product_input(draw, Operand::b, 256), {1, 8, 256})};
  GemmArithmetic arithmetic = arithmetic_of("fp16x3");
  const Tensor truth = true_product(product, DType::fp32);
  EXPECT_TRUE(same_bits(replay_gemm(arithmetic, product.a, product.b, kKLast), truth));
  arithmetic.guard = Guard::none;
  EXPECT_GT(std::abs(replay_gemm(arithmetic, product.a, product.b, kKLast).at(0) - truth.at(0)), 1e-2);
}

}  // namespace
}  // namespace ulpbench::testing
