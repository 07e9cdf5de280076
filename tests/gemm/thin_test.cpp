// The kernels for thin products, at their edges, and the kernels that stand in where they cannot read the operands.
#include <array>
#include <cmath>
#include <limits>
#include <random>

#include "tests/gemm/device_product.hpp"
#include "ulpbench/gemm.hpp"

namespace ulpbench::testing {
namespace {

using ThinGemm = GpuTest;
using Extents = std::array<std::int64_t, 3>;

Product product_of(const char* variant, Extents extents) {
  return {.variant = &find_variant(Operation::gemm, variant), .m = extents[0], .n = extents[1], .k = extents[2]};
}

void expect_replay_both_ways_round(const char* variant, std::initializer_list<Extents> shapes) {
  for (const auto& [m, n, k] : shapes) {
    EXPECT_TRUE(equals_replay(product_of(variant, {m, n, k})));
    EXPECT_TRUE(equals_replay(product_of(variant, {n, m, k})));
  }
}

TEST_F(ThinGemm, TinyRowsEqualTheReplay) {
  expect_replay_both_ways_round("fp32-fma", {{5000, 4, 4}, {5001, 3, 3}, {2049, 1, 7}, {3000, 8, 8}, {1500, 13, 16}});
}

TEST_F(ThinGemm, OblongTilesEqualTheReplay) {
  expect_replay_both_ways_round(
      "fp32-fma", {{2100, 5, 1028}, {1100, 32, 2052}, {4100, 61, 516}, {50001, 64, 20}, {1530, 1531, 36}});
}

TEST_F(ThinGemm, ShortRowsEqualTheReplay) {
  expect_replay_both_ways_round("fp16x3", {{70001, 4, 4},
                                           {3000, 3, 3},
                                           {70001, 17, 20},
                                           {2050, 64, 64},
                                           {40000, 7, 100},
                                           {1030, 128, 132},
                                           {20000, 3, 256}});
}

TEST_F(ThinGemm, LongRowsEqualTheReplayInClustersOfEverySize) {
  expect_replay_both_ways_round("fp16x3", {{9000, 5, 516}, {5000, 64, 600}});
  for (std::int64_t parts = 2; parts <= 16; ++parts) {
    const std::int64_t short_rows = std::array{1, 20, 33, 9, 64}[parts % 5];
    const std::int64_t part = short_rows <= 32 ? 1024 : 512;
    Product product = product_of("fp16x3", {1050 + parts, short_rows, parts * part - parts % 4 * 68});
    if (parts % 2 == 0) std::swap(product.m, product.n);
    EXPECT_TRUE(equals_replay(product));
  }
}

TEST_F(ThinGemm, FewResultsOfAVeryLongKEqualTheReplay) {
  expect_replay_both_ways_round("fp16x3", {{64, 9, 70004}});
  for (const Distribution distribution : {Distribution::wide, Distribution::units}) {  // The guard acts on these.
    Product product = product_of("fp16x3", {19, 35, 66000});
    product.batch = 2;
    product.draw.distribution = distribution;
    EXPECT_TRUE(equals_replay(product));
  }
}

TEST_F(ThinGemm, AGivenSplitIsObeyed) {
  for (const char* variant : {"fp32-fma", "fp16x3"}) {
    for (const int split_k : {kernels::kSplitInvariant, 2, 3, 5, 40}) {
      for (const std::int64_t k : {200, 1100}) {
        Product product = product_of(variant, {24, 2100, k});
        product.split_k = split_k;
        EXPECT_TRUE(equals_replay(product));
      }
    }
  }
}

TEST_F(ThinGemm, AnyArrangementOfMemoryEqualsTheReplay) {
  std::mt19937 random(3);
  const auto one_of = [&](auto... choices) { return std::array{choices...}[random() % sizeof...(choices)]; };
  const auto up_to = [&](int most) { return static_cast<int>(1 + random() % most); };
  for (int trial = 0; trial < 80; ++trial) {
    const int unit = one_of(4, 4, 4, 1);
    const auto padding = [&](int step) {
      return Padding{step * one_of(0, 1), step * one_of(0, 3), step * one_of(0, 2)};
    };
    Product product = product_of(trial % 2 == 0 ? "fp32-fma" : "fp16x3",
                                 {2048 + up_to(500), up_to(one_of(16, 70)), unit * up_to(one_of(4, 64, 300))});
    if (one_of(false, true)) std::swap(product.m, product.n);
    product.batch = one_of(1, 3);
    product.layout = one_of(Layout::nt, Layout::nt, Layout::nt, Layout::nn);
    product.result_type = one_of(DType::fp32, DType::fp32, DType::fp16, DType::bf16);
    product.draw = {static_cast<Distribution>(random() % 6), one_of(DType::fp32, DType::fp32, DType::fp32, DType::bf16),
                    random()};
    product.a = padding(unit);
    product.b = padding(unit);
    product.c = padding(one_of(4, 1));
    EXPECT_TRUE(equals_replay(product));
  }
}

/// Rows from zero through the subnormals to the largest numbers, some with one value that is far larger or not finite.
Tensor awkward_rows(Operand operand, std::int64_t rows, std::int64_t k) {
  using Limits = std::numeric_limits<float>;
  Tensor values = generate(product_input({}, operand, k), {1, rows, k});
  for (std::int64_t i = 0; i < values.size(); ++i) {
    values.set(i, std::ldexp(values.at(i), static_cast<int>(i / k * 11 % 285 - 160)));
  }
  for (std::int64_t row = 3; row < rows; row += 5) {
    values.set(row * k + row * 37 % k, std::array{Limits::max(), -Limits::infinity(), Limits::quiet_NaN()}[row % 3]);
  }
  return values;
}

TEST_F(ThinGemm, EachRowIsScaledByItsLargestValueOverAllOfK) {
  for (const auto& [m, n, k] : {Extents{2100, 30, 60}, Extents{30, 2100, 1500}, Extents{20, 28, 65540}}) {
    EXPECT_TRUE(
        equals_replay(product_of("fp16x3", {m, n, k}), awkward_rows(Operand::a, m, k), awkward_rows(Operand::b, n, k)));
  }
}

}  // namespace
}  // namespace ulpbench::testing
