// A tile, an exchange, a multicast or a reduction changes no bit. The planner takes few of them at the shapes that
// replay_equality_test.cpp can afford, so here each is forced.
#include <gmock/gmock.h>

#include <cstring>

#include "kernels/gemm/tiles.hpp"
#include "kernels/gemm/wgmma/plan.hpp"
#include "launch/gemm/binding.hpp"
#include "tests/gemm/device_product.hpp"
#include "tests/reference/same_bits.hpp"

namespace ulpbench::testing {
namespace {

using kernels::GemmPlan;

/// Drawn operands on the GPU, and the result that the mma.sync path or the CUDA cores give by their own plan. That has
/// the same bits, and none of these choices.
class ForcedProduct {
 public:
  ForcedProduct(std::string_view variant, const GemmExtents& extents, Layout layout, DType stored, DType result,
                int parts)
      : problem(launch::bind_gemm(find_variant(Operation::gemm, variant), extents, stored, result, layout, Path::mma)),
        a_(generate(product_input({.type = stored}, Operand::a, extents.k), {extents.batch, extents.m, extents.k})
               .bytes()),
        b_(generate(product_input({.type = stored}, Operand::b, extents.k), {extents.batch, extents.n, extents.k})
               .bytes()),
        found_(result, {extents.batch, extents.m, extents.n}),
        c_(found_.bytes().size()) {
    std::tie(problem.a, problem.b, problem.c, problem.split_k) = std::tuple(a_.data(), b_.data(), c_.data(), parts);
    expected_ = multiply(kernels::plan_gemm(problem, kernels::current_arch()));
  }

  ::testing::AssertionResult has_the_same_bits_under(const GemmPlan& plan) {
    multiply(plan);
    if (std::memcmp(found_.bytes().data(), expected_.bytes().data(), found_.bytes().size()) == 0)
      return ::testing::AssertionSuccess();
    return ::testing::AssertionFailure() << kernels::describe(plan) << ", " << plan.multicast.down << " down and "
                                         << plan.multicast.across << " across, " << problem.m << "x" << problem.n
                                         << ": " << same_bits(found_, expected_).message();
  }

  kernels::Gemm problem;

 private:
  const Tensor& multiply(const GemmPlan& plan) {
    kernels::check(cudaMemset(c_.data(), 0xff, found_.bytes().size()), "filling");
    kernels::gemm(problem, plan, workspace_.workspace(), nullptr);
    c_.download(found_.bytes());
    return found_;
  }

  DeviceBytes a_;
  DeviceBytes b_;
  Tensor found_;
  DeviceBytes c_;
  DeviceBytes workspace_{std::size_t{64} << 20};
  Tensor expected_;
};

class AnyPlan : public GpuTest {
 protected:
  void SetUp() override {
    GpuTest::SetUp();
    if (!IsSkipped() && kernels::current_arch() != kernels::Arch::hopper) GTEST_SKIP() << "no wgmma";
  }

  /// A tile has seven plans or more, so even every fifth plan meets each tile.
  static void expect_the_bits_of_mma(const GemmExtents& extents, Layout layout, DType result, int parts,
                                     std::string_view variant = "bf16", std::size_t every = 1) {
    ForcedProduct product(variant, extents, layout, DType::bf16, result, parts);
    const std::vector<GemmPlan> plans = kernels::hopper::launchable_plans(product.problem, parts);
    for (std::size_t i = 0; i < plans.size(); i += every) ASSERT_TRUE(product.has_the_same_bits_under(plans[i]));
  }
};

TEST_F(AnyPlan, GivesTheSameBitsWhenEachBlockHasOneTile) {
  expect_the_bits_of_mma({1, 296, 520, 3200}, Layout::nt, DType::bf16, 1);
  expect_the_bits_of_mma({1, 296, 520, 3200}, Layout::nt, DType::fp32, 2);
  expect_the_bits_of_mma({1, 50, 333, 1400}, Layout::nt, DType::fp32, 3);
  expect_the_bits_of_mma({1, 50, 333, 1400}, Layout::nt, DType::bf16, 1);
  expect_the_bits_of_mma({2, 5, 520, 1400}, Layout::nt, DType::fp16, 2);
  expect_the_bits_of_mma({1, 296, 520, 3200}, Layout::nn, DType::fp16, 2);
  expect_the_bits_of_mma({1, 296, 520, 3200}, Layout::tn, DType::fp32, 4);
  expect_the_bits_of_mma({1, 296, 520, 3200}, Layout::nt, DType::fp32, 1, "fp16-scaled");
}

TEST_F(AnyPlan, GivesTheSameBitsWhenBlocksTakeSeveralLargeTiles) {
  expect_the_bits_of_mma({5, 616, 1320, 264}, Layout::nt, DType::fp32, 1, "bf16", 5);
  expect_the_bits_of_mma({5, 616, 1320, 264}, Layout::nt, DType::bf16, 2, "bf16", 5);
  expect_the_bits_of_mma({5, 616, 1321, 264}, Layout::nt, DType::bf16, 1, "bf16", 5);
  expect_the_bits_of_mma({5, 616, 1320, 264}, Layout::tn, DType::bf16, 1);
  expect_the_bits_of_mma({5, 616, 1320, 264}, Layout::nt, DType::fp32, 2, "fp16-scaled", 5);
}

using PackedTile = GpuTest;

TEST_F(PackedTile, GivesTheBitsOfTheOtherTilesInEveryLayout) {
  for (const Layout layout : {Layout::nt, Layout::nn, Layout::tn}) {
    for (const auto& [extents, stored, parts] : {std::tuple(GemmExtents{2, 260, 520, 203}, DType::fp32, 1),
                                                 std::tuple(GemmExtents{1, 131, 257, 1001}, DType::fp32, 3),
                                                 std::tuple(GemmExtents{1, 4, 300, 3}, DType::bf16, 1)}) {
      ForcedProduct product("fp32-fma", extents, layout, stored, DType::fp32, parts);
      EXPECT_TRUE(
          product.has_the_same_bits_under(kernels::with_parts({.tile = kernels::kPackedTile}, extents.k, parts)))
          << name_of(layout);
    }
  }
}

}  // namespace
}  // namespace ulpbench::testing
