// The launcher's promises: its refusals, its workspace, graphs, threads and 64-bit offsets.
#include <gmock/gmock.h>

#include <thread>

#include "launch/gemm/binding.hpp"
#include "tests/gemm/device_product.hpp"

namespace ulpbench::testing {
namespace {

using kernels::check;
using kernels::Gemm;
using kernels::GemmMethod;
using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using GemmLauncher = GpuTest;

/// A product of matrices that hold one value each, so that every element of the result is k·value².
struct ConstantProduct {
  ConstantProduct(GemmMethod method, std::int64_t size, std::int64_t k, float value)
      : operand(std::as_bytes(std::span<const float>(std::vector<float>(size * k, value)))),
        c(size * size * sizeof(float), 0xff),
        problem{method, size, size, k, operand.data(), operand.data(), c.data()},
        workspace(kernels::workspace_bytes(problem)) {
    check(cudaDeviceSynchronize(), "setting up");
  }

  std::vector<float> result() const {
    std::vector<float> values(problem.m * problem.n);
    check(cudaDeviceSynchronize(), "multiplying");
    c.download(std::as_writable_bytes(std::span(values)));
    return values;
  }

  DeviceBytes operand;
  DeviceBytes c;
  Gemm problem;
  DeviceBytes workspace;
};

TEST_F(GemmLauncher, AnEmptySumIsZero) {
  const ConstantProduct product(GemmMethod::fp16x3, 5, 0, 1.0f);
  kernels::gemm(product.problem, {}, nullptr);
  EXPECT_THAT(product.result(), Each(0.0f));
}

TEST_F(GemmLauncher, RefusesASmallWorkspaceAndAShortLeadingDimension) {
  ConstantProduct product(GemmMethod::fp16x3, 8, 8, 1.0f);
  const auto launch = [&] { kernels::gemm(product.problem, {}, nullptr); };
  EXPECT_THAT(launch, ThrowsMessage<std::invalid_argument>(HasSubstr("workspace")));
  product.problem.ldb = 7;
  EXPECT_THAT(launch, ThrowsMessage<std::invalid_argument>(HasSubstr("leading dimension of B")));
}

TEST_F(GemmLauncher, DoesNotTakeTheCallersEarlierErrorForItsOwn) {
  const ConstantProduct product(GemmMethod::fp16x3, 8, 16, 2.0f);
  void* too_much = nullptr;
  ASSERT_EQ(cudaMalloc(&too_much, std::size_t{1} << 50), cudaErrorMemoryAllocation);
  kernels::gemm(product.problem, {product.workspace.data(), kernels::workspace_bytes(product.problem)}, nullptr);
  cudaGetLastError();  // Later tests must not inherit it.
  EXPECT_THAT(product.result(), Each(64.0f));
}

TEST_F(GemmLauncher, NeedsAtMostTwiceTheOperandsAndAFewWordsForEachLine) {
  for (const Product& kernel : every_kernel()) {
    if (kernel.variant->gemm().multiplier == Multiplier::exact) continue;  // residues_test.cpp has their limit.
    const Gemm problem = launch::bind_gemm(*kernel.variant, {.batch = 1, .m = 4096, .n = 4096, .k = 4096}, DType::fp32,
                                           DType::fp32, Layout::nn, kernel.path);
    EXPECT_LE(kernels::workspace_bytes(problem), sizeof(float) * 2 * 4096 * (2 * 4096 + 5)) << kernel.variant->name;
  }
}

TEST_F(GemmLauncher, CanBeCapturedInAGraph) {
  const ConstantProduct product(GemmMethod::fp16x3, 100, 4096, 3.0f);  // Prepares, multiplies and adds parts.
  const CapturedGraph graph(
      [&](kernels::Stream stream) { kernels::gemm(product.problem, product.workspace.workspace(), stream); });
  graph.run();
  graph.run();
  EXPECT_THAT(product.result(), Each(9.0f * 4096));
}

TEST_F(GemmLauncher, ServesSeveralThreadsAtOnce) {
  std::vector<ConstantProduct> products;
  for (const float value : {1.0f, 2.0f, 3.0f, 4.0f}) products.emplace_back(GemmMethod::tf32_rne, 200, 512, value);
  {
    std::vector<std::jthread> threads;
    threads.reserve(products.size());
    for (const ConstantProduct& product : products) {
      threads.emplace_back([&product] {  // Its first call to CUDA is the launcher's.
        for (int run = 0; run < 20; ++run) {
          kernels::gemm(product.problem, product.workspace.workspace(), cudaStreamPerThread);
        }
      });
    }
  }
  for (int i = 0; i < 4; ++i) EXPECT_THAT(products[i].result(), Each(512.0f * (i + 1) * (i + 1)));
}

TEST_F(GemmLauncher, ReachesPastTwoToThe31Elements) {
  constexpr std::int64_t kM = (1 << 21) + 3;
  constexpr std::int64_t kN = 4;
  constexpr std::int64_t kK = 1024;
  std::size_t free_bytes = 0;
  check(cudaMemGetInfo(&free_bytes, nullptr), "asking for free memory");
  if (free_bytes < std::size_t{26} << 30) GTEST_SKIP() << "needs 26 GiB of free GPU memory";

  // A is zero but for ones in its last row, which starts past element 2^31.
  const std::vector<float> ones(kN * kK, 1.0f);
  const DeviceBytes a(kM * kK * sizeof(float));
  const DeviceBytes b(std::as_bytes(std::span(ones)));
  const DeviceBytes workspace(2 * (kM + kN) * (kK + 3) * sizeof(float));
  a.upload(std::as_bytes(std::span(ones).first(kK)), (kM - 1) * kK * sizeof(float));
  for (const Product& kernel : every_kernel()) {
    const DeviceBytes c(kM * kN * sizeof(float), 0xff);
    Gemm problem = launch::bind_gemm(*kernel.variant, {.batch = 1, .m = kM, .n = kN, .k = kK}, DType::fp32, DType::fp32,
                                     Layout::nt, kernel.path);
    std::tie(problem.a, problem.b, problem.c) = std::tuple(a.data(), b.data(), c.data());
    kernels::gemm(problem, workspace.workspace(), nullptr);
    std::vector<float> last_rows(2 * kN);
    c.download(std::as_writable_bytes(std::span(last_rows)), (kM - 2) * kN * sizeof(float));
    // A block's scale, such as 1/448, is rounded, and int4 turns a block of ones into 7 / 7.5.
    const auto k = kernel.variant->gemm().b.format == Format::int4 ? ::testing::FloatNear(kK * 7 / 7.5F, 4)
                                                                   : ::testing::FloatEq(kK);
    EXPECT_THAT(last_rows, ::testing::ElementsAre(0, 0, 0, 0, k, k, k, k)) << kernel.variant->name;
  }
}

}  // namespace
}  // namespace ulpbench::testing
