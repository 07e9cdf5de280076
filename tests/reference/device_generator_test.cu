#include "reference/numbers/generator.hpp"
#include "tests/reference/same_bits.hpp"
#include "tests/support/gpu.hpp"

namespace ulpbench::testing {
namespace {

__global__ void generate_on_device(Input input, void* data) {
  const std::int64_t index = blockIdx.x * blockDim.x + threadIdx.x;
  store(data, input.draw.type, index, source_value(input, index));
}

using DeviceGenerator = GpuTest;

TEST_F(DeviceGenerator, GivesTheBitsOfTheCpu) {
  const Shape shape = {1001, 128};
  for (const char* distribution :
       {"normal", "uniform", "integers", "ones", "wide", "cancelling", "outliers", "units"}) {
    for (const DType type : {DType::fp64, DType::fp32, DType::fp16, DType::e4m3, DType::int32, DType::boolean}) {
      const Input input = sum_input({parse_distribution(distribution), type, 9}, shape, 0);
      Tensor actual(type, shape);
      const DeviceBytes data(actual.bytes().size());
      generate_on_device<<<shape[0], shape[1]>>>(input, data.data());
      data.download(actual.bytes());
      EXPECT_TRUE(same_bits(actual, generate(input, shape))) << distribution << " in " << name_of(type);
    }
  }
}

}  // namespace
}  // namespace ulpbench::testing
