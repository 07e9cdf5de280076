// The guard's kernels take short cuts that its replay does not. They must name the same elements.
#include <array>

#include "tests/gemm/device_product.hpp"
#include "tests/gemm/wide_ranges.hpp"
#include "ulpbench/gemm.hpp"

namespace ulpbench::testing {
namespace {

using GuardKernel = GpuTest;

/// Takes the layouts and the result's types in turn.
void expect_replay_on_wide_ranges(Product product, std::int64_t m, std::int64_t n, std::int64_t k, int& turn) {
  std::tie(product.m, product.n, product.k) = std::tuple(m, n, k);
  for (const HardProduct& operands : wide_ranges(m, n, k, product.batch)) {
    product.layout = std::array{Layout::nt, Layout::nn, Layout::nt, Layout::tn}[turn % 4];
    product.result_type = std::array{DType::fp32, DType::fp32, DType::bf16, DType::fp32, DType::fp16}[turn % 11 % 5];
    ++turn;
    EXPECT_TRUE(equals_replay(product, operands.a, operands.b)) << operands.name;
  }
}

TEST_F(GuardKernel, EqualsItsReplayOnWideRanges) {
  int turn = 0;
  for (Product kernel : every_kernel()) {
    if (kernel.variant->gemm().guard == Guard::none) continue;
    expect_replay_on_wide_ranges(kernel, 200, 131, 3, turn);
    expect_replay_on_wide_ranges(kernel, 70, 260, 333, turn);
    kernel.batch = 2;
    kernel.c = {.before = 1, .after_row = 3};
    expect_replay_on_wide_ranges(kernel, 65, 70, 2500, turn);
  }
}

TEST_F(GuardKernel, EqualsItsReplayWhenABlockTakesManyTiles) {
  int turn = 0;
  expect_replay_on_wide_ranges({.variant = &find_variant(Operation::gemm, "fp16x3")}, 2500, 2400, 40, turn);
}

TEST_F(GuardKernel, EqualsItsReplayInThinProducts) {
  int turn = 0;
  for (const auto& [m, n, k] : {std::array{1500, 5, 4},
                                {50, 1030, 64},
                                {1100, 128, 100},
                                {1100, 20, 256},
                                {9, 1100, 2048},
                                {1100, 30, 1500},
                                {60, 1030, 1000}}) {
    expect_replay_on_wide_ranges({.variant = &find_variant(Operation::gemm, "fp16x3")}, m, n, k, turn);
  }
}

TEST_F(GuardKernel, Fp64FmaEqualsItsReplayOnHardProducts) {
  for (const int k : {7, 600}) {
    for (const HardProduct& operands : hard_products(DType::fp64, 33, 70, k)) {
      for (const DType result : kResultTypes) {
        const Product product{.variant = &find_variant(Operation::gemm, "fp64-fma"),
                              .m = operands.a.shape()[1],
                              .n = operands.b.shape()[1],
                              .k = operands.a.shape()[2],
                              .draw = {.type = DType::fp64},
                              .result_type = result};
        EXPECT_TRUE(equals_replay(product, operands.a, operands.b)) << operands.name;
      }
    }
  }
}

}  // namespace
}  // namespace ulpbench::testing
