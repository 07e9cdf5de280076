// A weight that is decoded in registers gives the bits of one that was decoded beforehand, under every plan and for any
// codes and scales. replay_equality_test.cpp holds both against the replay, for the plans of small shapes.
#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "kernels/gemm/codes/rules.hpp"
#include "kernels/gemm/few_tokens/layout.hpp"
#include "kernels/gemm/few_tokens/plan.hpp"
#include "kernels/gemm/tiles.hpp"
#include "kernels/gemm/wgmma/plan.hpp"
#include "launch/binding.hpp"
#include "tests/gemm/device_product.hpp"
#include "tests/reference/same_bits.hpp"

namespace ulpbench::testing {
namespace {

using kernels::GemmMethod;
using kernels::GemmPlan;
using kernels::WeightFormat;

struct Case {
  GemmMethod method;
  DType tokens;
  DType int4_scales = DType::fp32;
};

std::vector<std::byte> random_bytes(std::int64_t count, std::mt19937& random) {
  std::vector<std::byte> bytes(count);
  for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
  return bytes;
}

/// A scale of one byte is any byte in the first rows, so that those meet NaN and both ends of the range.
std::vector<std::byte> random_scales(const Case& of, std::int64_t rows, std::int64_t k, std::mt19937& random) {
  const WeightFormat format = kernels::recipe_of(of.method).b_codes;
  const std::int64_t in_row = kernels::codes::scales_in_row(format, k);
  if (format == WeightFormat::int4) {
    const Tensor scales = generate({.draw = {.type = of.int4_scales}}, {rows, in_row});
    return {scales.bytes().begin(), scales.bytes().end()};
  }
  std::vector<std::byte> bytes = random_bytes(rows * in_row, random);
  for (std::byte& byte : std::span(bytes).subspan(40 * in_row)) {
    byte = static_cast<std::byte>(format == WeightFormat::mxfp4 ? 100 + random() % 32 : random() % 127);
  }
  return bytes;
}

std::vector<GemmPlan> plans_for(const kernels::Gemm& problem, int parts) {
  std::vector<GemmPlan> plans;
  if (kernels::current_arch() == kernels::Arch::hopper) {
    plans = kernels::hopper::launchable_plans(problem, parts);
    for (GemmPlan plan : kernels::few_tokens::plans_for(problem, parts)) {
      plans.push_back(plan);
      for (plan.tile.m = 48; kernels::few_tokens::BlockLayout(plan).fits(); plan.tile.m += 16) plans.push_back(plan);
    }
  }
  for (const kernels::TileShape tile : kernels::kMmaDecodingTiles) {
    plans.push_back(
        kernels::with_parts({.pipeline = kernels::Pipeline::mma, .tile = tile, .exchanged = true}, problem.k, parts));
  }
  return plans;
}

void expect_the_bits_of_a_decoded_weight(const Case& of, std::int64_t m, std::int64_t n, std::int64_t k, int parts) {
  std::mt19937 random(m + k);
  const WeightFormat format = kernels::recipe_of(of.method).b_codes;
  const kernels::Type type = launch::kernel_type(of.tokens);
  const DeviceBytes a(generate({.draw = {.type = of.tokens}}, {m, k}).bytes());
  const DeviceBytes codes(random_bytes(n * kernels::codes::bytes_in_row(format, k), random));
  const DeviceBytes scales(random_scales(of, n, k, random));
  const float one = 1;
  const DeviceBytes tensor_scale(std::as_bytes(std::span(&one, 1)));
  const kernels::WeightScales weight_scales{scales.data(), launch::kernel_type(of.int4_scales),
                                            reinterpret_cast<const float*>(tensor_scale.data())};
  const DeviceBytes decoded(n * k * size_of(of.tokens));
  kernels::dequantise_weight({format, n, k, codes.data(), weight_scales, decoded.data(), type}, nullptr);

  const DeviceBytes workspace(std::size_t{32} << 20);
  const auto multiply = [&](kernels::Gemm problem, const GemmPlan& plan) {
    Tensor found(DType::fp32, {m, n});
    const DeviceBytes c(found.bytes().size(), 0x55);
    problem.c = c.data();
    kernels::gemm(problem, plan, workspace.workspace(), nullptr);
    c.download(found.bytes());
    return found;
  };
  kernels::Gemm problem{.method = type == kernels::Type::fp16 ? GemmMethod::fp16 : GemmMethod::bf16,
                        .m = m,
                        .n = n,
                        .k = k,
                        .a = a.data(),
                        .b = decoded.data(),
                        .operand_type = type,
                        .split_k = parts};
  const Tensor expected = multiply(problem, kernels::plan_gemm(problem, kernels::current_arch()));
  std::tie(problem.method, problem.b, problem.b_is_quantised, problem.weight_scales) =
      std::tuple(of.method, codes.data(), true, weight_scales);
  for (const GemmPlan& plan : plans_for(problem, parts)) {
    ASSERT_TRUE(same_bits(multiply(problem, plan), expected)) << kernels::describe(plan) << ", " << name_of(of.tokens)
                                                              << ", format " << static_cast<int>(format) << ", K " << k;
  }
}

using DecodingInRegisters = GpuTest;

TEST_F(DecodingInRegisters, ChangesNoBitInAnyFormatAndType) {
  for (const DType tokens : {DType::bf16, DType::fp16}) {
    for (const Case& of :
         {Case{GemmMethod::mxfp4_weights, tokens}, Case{GemmMethod::nvfp4_weights, tokens},
          Case{GemmMethod::int4_weights, tokens, DType::bf16}, Case{GemmMethod::int4_weights, tokens, DType::fp16},
          Case{GemmMethod::int4_weights, tokens}}) {
      expect_the_bits_of_a_decoded_weight(of, 21, 200, 704, 1);
      expect_the_bits_of_a_decoded_weight(of, 3, 131, 1163, 3);
    }
  }
}

TEST_F(DecodingInRegisters, ChangesNoBitHoweverAClusterSharesOutK) {
  for (const int parts : {2, 4, 7, 8, 11, 12})
    expect_the_bits_of_a_decoded_weight({GemmMethod::nvfp4_weights, DType::bf16}, 67, 328, 128 * 9 * parts - 70, parts);
  expect_the_bits_of_a_decoded_weight({GemmMethod::int4_weights, DType::bf16, DType::bf16}, 5, 264, 9000, 1);
}

TEST_F(DecodingInRegisters, ChangesNoBitWhenBlocksTakeSeveralTiles) {
  expect_the_bits_of_a_decoded_weight({GemmMethod::nvfp4_weights, DType::bf16}, 120, 18000, 320, 1);
  expect_the_bits_of_a_decoded_weight({GemmMethod::mxfp4_weights, DType::bf16}, 72, 18000, 448, 2);
}

TEST_F(DecodingInRegisters, NeedsNoRoomForTheDecodedWeight) {
  for (const kernels::Path path : {kernels::Path::best, kernels::Path::mma}) {
    for (const std::int64_t k : {8192, 8191}) {
      const kernels::Gemm problem{.method = GemmMethod::nvfp4_weights,
                                  .m = 128,
                                  .n = 8192,
                                  .k = k,
                                  .operand_type = kernels::Type::bf16,
                                  .path = path,
                                  .b_is_quantised = true};
      EXPECT_LT(kernels::workspace_bytes(problem), problem.n * k);
    }
  }
}

}  // namespace
}  // namespace ulpbench::testing
