// A tile, a patch or a meeting changes no bit. The planner takes few of them at the shapes that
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
using kernels::SplitKReduction;

/// Every one that has a kernel, with K in so many parts.
std::vector<GemmPlan> plans_for(const kernels::Gemm& problem, int parts) {
  std::vector<GemmPlan> plans;
  for (const kernels::TileShape tile : kernels::tiles_of(kernels::Pipeline::wgmma, kernels::recipe_of(problem.method),
                                                         problem.layout == kernels::Layout::nt)) {
    for (const SplitKReduction reduction :
         {SplitKReduction::second_launch, SplitKReduction::cluster, SplitKReduction::registers}) {
      if (parts == 1 && reduction != SplitKReduction::second_launch) continue;
      for (const kernels::Multicast multicast : kernels::hopper::kMulticasts) {
        const GemmPlan plan = kernels::with_parts(
            {.pipeline = kernels::Pipeline::wgmma, .tile = tile, .reduction = reduction, .multicast = multicast},
            problem.k, parts);
        if (kernels::hopper::can_launch(plan)) plans.push_back(plan);
      }
    }
  }
  return plans;
}

class AnyPlan : public GpuTest {
 protected:
  void SetUp() override {
    GpuTest::SetUp();
    if (!IsSkipped() && kernels::current_arch() != kernels::Arch::hopper) GTEST_SKIP() << "no wgmma";
  }

  /// The mma.sync path has the same bits, and none of these choices.
  static void expect_the_bits_of_mma(const GemmExtents& extents, Layout layout, DType result, int parts,
                                     std::string_view variant = "bf16") {
    const Draw draw{.type = DType::bf16};
    const DeviceBytes a(
        generate(product_input(draw, Operand::a, extents.k), {extents.batch, extents.m, extents.k}).bytes());
    const DeviceBytes b(
        generate(product_input(draw, Operand::b, extents.k), {extents.batch, extents.n, extents.k}).bytes());
    const DeviceBytes workspace(std::size_t{64} << 20);
    kernels::Gemm problem =
        launch::bind_gemm(find_variant(Operation::gemm, variant), extents, draw.type, result, layout, Path::mma);
    std::tie(problem.a, problem.b, problem.split_k) = std::tuple(a.data(), b.data(), parts);
    const auto multiply = [&](const GemmPlan& plan) {
      Tensor found(result, {extents.batch, extents.m, extents.n});
      const DeviceBytes c(found.bytes().size(), 0xff);
      problem.c = c.data();
      kernels::gemm(problem, plan, workspace.workspace(), nullptr);
      c.download(found.bytes());
      return found;
    };
    const Tensor expected = multiply(kernels::plan_gemm(problem, kernels::current_arch()));
    for (const GemmPlan& plan : plans_for(problem, parts)) {
      const Tensor found = multiply(plan);
      ASSERT_TRUE(std::memcmp(found.bytes().data(), expected.bytes().data(), found.bytes().size()) == 0)
          << kernels::describe(plan) << ", " << plan.multicast.down << " down and " << plan.multicast.across
          << " across, " << name_of(layout) << ": " << same_bits(found, expected).message();
    }
  }
};

TEST_F(AnyPlan, GivesTheSameBitsWhenEachBlockHasOneTile) {
  expect_the_bits_of_mma({1, 296, 520, 3200}, Layout::nt, DType::bf16, 1);
  expect_the_bits_of_mma({1, 296, 520, 3200}, Layout::nt, DType::fp32, 2);
  expect_the_bits_of_mma({1, 50, 333, 1400}, Layout::nt, DType::fp32, 3);
  expect_the_bits_of_mma({1, 296, 520, 3200}, Layout::nn, DType::fp16, 2);
  expect_the_bits_of_mma({1, 296, 520, 3200}, Layout::tn, DType::fp32, 4);
  expect_the_bits_of_mma({1, 296, 520, 3200}, Layout::nt, DType::fp32, 1, "fp16-scaled");
}

TEST_F(AnyPlan, GivesTheSameBitsWhenBlocksTakeSeveralLargeTiles) {
  expect_the_bits_of_mma({5, 616, 1320, 264}, Layout::nt, DType::fp32, 1);
  expect_the_bits_of_mma({5, 616, 1320, 264}, Layout::nt, DType::bf16, 2);
  expect_the_bits_of_mma({5, 616, 1320, 264}, Layout::tn, DType::bf16, 1);
  expect_the_bits_of_mma({5, 616, 1320, 264}, Layout::nt, DType::fp32, 2, "fp16-scaled");
}

}  // namespace
}  // namespace ulpbench::testing
