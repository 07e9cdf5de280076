// `exact` against MPFR and fp64-int8 against its replay, on the GPU. replay_equality_test.cpp has their layouts,
// paddings and batches, with those of every other variant.
#include <gmock/gmock.h>

#include "kernels/gemm/plan.hpp"
#include "launch/gemm/binding.hpp"
#include "tests/gemm/device_product.hpp"
#include "tests/gemm/hard_products.hpp"
#include "tests/reference/same_bits.hpp"

namespace ulpbench::testing {
namespace {

class ProductByResidues : public GpuTest, public ::testing::WithParamInterface<Path> {
 protected:
  void SetUp() override {
    GpuTest::SetUp();
    if (IsSkipped()) return;
    if (GetParam() == Path::wgmma && kernels::current_arch() != kernels::Arch::hopper) GTEST_SKIP() << "no wgmma";
  }

  static Product product_of(std::string_view variant, const HardProduct& operands, DType result) {
    return {.variant = &find_variant(Operation::gemm, variant),
            .path = GetParam(),
            .m = operands.a.shape()[1],
            .n = operands.b.shape()[1],
            .k = operands.a.shape()[2],
            .batch = operands.a.shape()[0],
            .draw = {.type = operands.a.dtype()},
            .result_type = result};
  }

  static Tensor multiply(std::string_view variant, const HardProduct& operands, DType result) {
    return multiply_on_gpu(product_of(variant, operands, result), DeviceBytes(operands.a.bytes()).data(),
                           DeviceBytes(operands.b.bytes()).data(), false);
  }
};

TEST_P(ProductByResidues, ExactEqualsMpfrOnHardProductsOfEveryType) {
  for (const DType stored : {DType::fp32, DType::fp16, DType::bf16, DType::e4m3, DType::e5m2}) {
    for (const HardProduct& product : hard_products(stored, 37, 19, 141)) {
      for (const DType result : kResultTypes) {
        EXPECT_TRUE(same_bits(multiply("exact", product, result), true_product(product, result)))
            << product.name << " in " << name_of(stored) << " to " << name_of(result);
      }
    }
  }
}

TEST_P(ProductByResidues, ExactEqualsMpfrWhenKIsTooLongForOneSum) {
  for (const HardProduct& product : hard_products(DType::fp32, 3, 2, (1 << 17) + 77)) {
    EXPECT_TRUE(same_bits(multiply("exact", product, DType::fp32), true_product(product, DType::fp32))) << product.name;
  }
}

TEST_P(ProductByResidues, Fp64Int8EqualsItsReplayWithAnyNumberOfModuli) {
  for (const HardProduct& operands : hard_products(DType::fp64, 37, 19, 141)) {
    for (const Variant& variant : moduli_sweep()) {
      Product product = product_of(variant.name, operands, kResultTypes[variant.gemm().moduli % 2]);
      product.layout = std::array{Layout::nt, Layout::nn, Layout::tn}[variant.gemm().moduli % 3];
      EXPECT_TRUE(equals_replay(product, operands.a, operands.b)) << operands.name;
    }
  }
}

TEST_P(ProductByResidues, GivesTheSameBitsInAnyPanels) {
  struct Cut {
    int products, rows, columns, k;
  };
  for (const auto& [name, stored] : {std::pair{"exact", DType::fp32}, {"fp64-int8", DType::fp64}}) {
    const Draw draw{Distribution::wide, stored};
    const Tensor a = generate(product_input(draw, Operand::a, 300), {3, 300, 70});
    const Tensor b = generate(product_input(draw, Operand::b, 300), {3, 300, 90});
    const Variant& variant = find_variant(Operation::gemm, name);
    const Tensor expected = replay_gemm(variant.gemm(), a, b, {.layout = Layout::tn, .result_type = stored});
    const DeviceBytes device_a(a.bytes());
    const DeviceBytes device_b(b.bytes());
    for (const Cut cut :
         {Cut{2, 96, 96, 384}, {1, 32, 96, 384}, {1, 96, 64, 384}, {3, 64, 32, 384}, {2, 64, 64, 128}}) {
      Tensor found(stored, expected.shape());
      const DeviceBytes c(found.bytes().size(), 0xff);
      kernels::Gemm problem = launch::bind_gemm(variant, {3, 70, 90, 300}, stored, stored, Layout::tn, GetParam());
      std::tie(problem.a, problem.b, problem.c) = std::tuple(device_a.data(), device_b.data(), c.data());
      kernels::GemmPlan plan = kernels::plan_gemm(problem, kernels::current_arch());
      plan.panels = {plan.panels.moduli, plan.panels.usual_moduli, cut.products, cut.rows, cut.columns, cut.k,
                     cut.k < 300};
      const DeviceBytes workspace(kernels::residues::Regions(plan.panels).end, 0xff);
      kernels::gemm(problem, plan, workspace.workspace(), nullptr);
      c.download(found.bytes());
      EXPECT_TRUE(same_bits(found, expected)) << name << ", " << kernels::describe(plan);
    }
  }
}

TEST_P(ProductByResidues, AnEmptySumIsZero) {
  const HardProduct empty{"", Tensor(DType::fp32, {2, 5, 0}), Tensor(DType::fp32, {2, 3, 0})};
  for (const char* name : {"exact", "fp64-int8"}) {
    EXPECT_TRUE(same_bits(multiply_on_gpu(product_of(name, empty, DType::fp64), nullptr, nullptr, false),
                          Tensor(DType::fp64, {2, 5, 3})));
  }
}

TEST_P(ProductByResidues, RefusesTooLittleWorkspaceWithTheSizeNeeded) {
  const DeviceBytes memory(1024);
  const kernels::Gemm problem{kernels::GemmMethod::exact, 4, 4, 4, memory.data(), memory.data(), memory.data()};
  EXPECT_THAT([&] { kernels::gemm(problem, memory.workspace(), nullptr); },
              ::testing::ThrowsMessage<std::invalid_argument>(
                  ::testing::HasSubstr(std::to_string(kernels::workspace_bytes(problem)))));
}

TEST_P(ProductByResidues, ChoosesItsModuliAnewEachTimeThatAGraphRuns) {
  const std::vector<HardProduct> products = hard_products(DType::fp32, 37, 19, 141);
  Tensor found(DType::fp32, {1, 37, 19});
  const DeviceBytes a(products[0].a.bytes());
  const DeviceBytes b(products[0].b.bytes());
  const DeviceBytes c(found.bytes());
  kernels::Gemm problem = launch::bind_gemm(find_variant(Operation::gemm, "exact"), {1, 37, 19, 141}, DType::fp32,
                                            DType::fp32, Layout::nt, GetParam());
  std::tie(problem.a, problem.b, problem.c) = std::tuple(a.data(), b.data(), c.data());
  const DeviceBytes workspace(kernels::workspace_bytes(problem));
  const CapturedGraph graph([&](kernels::Stream stream) { kernels::gemm(problem, workspace.workspace(), stream); });
  for (const HardProduct& product : products) {
    a.upload(product.a.bytes());
    b.upload(product.b.bytes());
    graph.run();
    c.download(found.bytes());
    EXPECT_TRUE(same_bits(found, true_product(product, DType::fp32))) << product.name;
  }
}

INSTANTIATE_TEST_SUITE_P(Paths, ProductByResidues, ::testing::Values(Path::wgmma, Path::mma),
                         [](const auto& path) { return std::string(name_of(path.param)); });

}  // namespace
}  // namespace ulpbench::testing
