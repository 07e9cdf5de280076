// A green context has only some of the card's SMs. Launches must work there, and leave the thread in it.
#include <cuda.h>

#include <cstring>

#include "launch/gpu/device.hpp"
#include "tests/gemm/device_product.hpp"
#include "ulpbench/gemm.hpp"

namespace ulpbench::testing {
namespace {

#define ULPBENCH_DRIVER(function, ...) \
  ASSERT_EQ(reinterpret_cast<decltype(&(function))>(kernels::driver_function(#function, 12050))(__VA_ARGS__), 0)

class GreenContext : public GpuTest {
 protected:
  void SetUp() override {
    GpuTest::SetUp();
    if (IsSkipped()) return;
    kernels::check(cudaSetDevice(0), "opening the GPU");
    CUdevResource all{};
    CUdevResource eight{};
    CUdevResourceDesc description = nullptr;
    unsigned groups = 1;
    ULPBENCH_DRIVER(cuDeviceGetDevResource, 0, &all, CU_DEV_RESOURCE_TYPE_SM);
    ULPBENCH_DRIVER(cuDevSmResourceSplitByCount, &eight, &groups, &all, nullptr, 0, 8);
    ULPBENCH_DRIVER(cuDevResourceGenerateDesc, &description, &eight, 1);
    ULPBENCH_DRIVER(cuGreenCtxCreate, &green_, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
    ULPBENCH_DRIVER(cuGreenCtxStreamCreate, &stream_, green_, CU_STREAM_NON_BLOCKING, 0);
    ULPBENCH_DRIVER(cuCtxFromGreenCtx, &context_, green_);
  }

  void TearDown() override {
    if (green_ == nullptr) return;
    cudaSetDevice(0);
    cudaStreamDestroy(stream_);
    ULPBENCH_DRIVER(cuGreenCtxDestroy, green_);
  }

  CUgreenCtx green_ = nullptr;
  CUcontext context_ = nullptr;
  CUstream stream_ = nullptr;
};

TEST_F(GreenContext, StaysCurrentThroughALaunch) {
  ULPBENCH_DRIVER(cuCtxSetCurrent, context_);
  CUcontext during = nullptr;
  CUcontext after = nullptr;
  {
    const launch::CurrentDevice current(0);
    ULPBENCH_DRIVER(cuCtxGetCurrent, &during);
  }
  ULPBENCH_DRIVER(cuCtxGetCurrent, &after);
  EXPECT_EQ(during, context_);
  EXPECT_EQ(after, context_);
}

TEST_F(GreenContext, EightSmsGiveTheBitsOfTheWholeCard) {
  using enum kernels::GemmMethod;
  for (const auto& [m, n, k] : {std::array{16, 4096, 16384}, {16, 1024, 8192}, {64, 768, 8192}, {640, 1536, 2048}}) {
    const DeviceBytes a(generate(product_input({}, Operand::a, k), {m, k}).bytes());
    const DeviceBytes b(generate(product_input({}, Operand::b, k), {n, k}).bytes());
    for (const kernels::GemmMethod method : {fp16x3, bf16, tf32_rne, fp32_fma, fp64_fma, exact}) {
      const auto multiply = [&, m = m, n = n, k = k](kernels::Stream stream) {
        std::vector<std::byte> result(sizeof(float) * m * n);
        const DeviceBytes c(result.size(), 0xff);
        const kernels::Gemm problem{method, m, n, k, a.data(), b.data(), c.data()};
        const DeviceBytes workspace(kernels::workspace_bytes(problem));
        kernels::check(cudaDeviceSynchronize(), "setting up");
        kernels::gemm(problem, workspace.workspace(), stream);
        kernels::check(cudaStreamSynchronize(stream), "multiplying");
        c.download(result);
        return result;
      };
      EXPECT_TRUE(multiply(stream_) == multiply(nullptr)) << static_cast<int>(method) << " at K = " << k;
    }
  }
}

}  // namespace
}  // namespace ulpbench::testing
