#include "bench/ops/gemm/gpu/replay/device_replay.hpp"

#include "reference/gemm/quantised.hpp"
#include "reference/numbers/distribution.hpp"
#include "reference/numbers/format.hpp"
#include "tests/reference/other_scalings.hpp"
#include "tests/reference/same_bits.hpp"
#include "tests/support/gpu.hpp"
#include "ulpbench/variants.hpp"

namespace ulpbench::testing {
namespace {

struct Case {
  GemmExtents extents;
  Draw draw;
  GemmOptions options;
  bool specials = false;
};

Tensor operand(const Case& test, Operand which) {
  const auto [batch, m, n, k] = test.extents;
  Tensor values = generate(product_input(test.draw, which, k), {batch, which == Operand::a ? m : n, k});
  if (test.specials) {
    std::int64_t index = which == Operand::a ? 5 : 6;
    for (const double value : {kInfinity, 0.0, -kInfinity, kNan, 3e38, -3e38, 1e-40, -0.0, kInfinity}) {
      values.set(index % values.size(), value);
      index += 3 * k + 1;
    }
    for (std::int64_t i = 0; i < k; ++i) values.set(values.size() - 1 - i, values.at(i) * 1e-39);
  }
  return has_k_last(which, test.options.layout) ? values : values.transposed();
}

class DeviceReplay : public GpuTest {
 protected:
  /// Tries each of our variants that the architecture has, and scalings that none of them has.
  static void expect_equal_to_cpu(const Case& test) {
    const Tensor a = operand(test, Operand::a);
    const Tensor b = operand(test, Operand::b);
    const DeviceBytes device_a(a.bytes());
    const DeviceBytes device_b(b.bytes());
    std::vector<GemmArithmetic> arithmetics(kOtherScalings.begin(), kOtherScalings.end());
    for (const Variant& variant : variants(Operation::gemm)) {
      if (!variant.peer) arithmetics.push_back(variant.gemm());
    }
    for (const GemmArithmetic& arithmetic : arithmetics) {
      if (why_unsupported(arithmetic, test.options.order)) continue;
      const Tensor expected = replay_gemm(arithmetic, a, b, test.options);
      Tensor actual(expected.dtype(), expected.shape());
      const DeviceBytes result(actual.bytes().size(), 0x55);
      bench::replay_on_device(arithmetic, test.options.order,
                              {test.extents, device_a.data(), device_b.data(), result.data(), a.dtype(), actual.dtype(),
                               test.options.layout});
      result.download(actual.bytes());
      EXPECT_TRUE(same_bits(actual, expected)) << describe(arithmetic) << " from " << name_of(a.dtype());
    }
  }
};

TEST_F(DeviceReplay, EqualsTheCpuOnRaggedTiles) {
  expect_equal_to_cpu({{1, 129, 67, 173}, {}, {.layout = Layout::nt}});
  expect_equal_to_cpu({{2, 67, 131, 173}, {Distribution::wide}, {.layout = Layout::tn}});
  expect_equal_to_cpu({{2, 31, 67, 173}, {Distribution::units}, {}});
  expect_equal_to_cpu({{1, 1, 1, 1}, {}, {}});
  expect_equal_to_cpu({{1, 3, 2, 0}, {}, {}});
}

TEST_F(DeviceReplay, FollowsBatchesAndSplitsOfK) {
  expect_equal_to_cpu({{2, 9, 70, 300}, {Distribution::uniform}, {.order = {.k_per_split = 128}}});
}

TEST_F(DeviceReplay, ReadsAndWritesNarrowTypes) {
  for (const DType type : {DType::fp16, DType::bf16, DType::e4m3, DType::e5m2}) {
    const DType result = type == DType::fp16 ? DType::fp16 : DType::bf16;
    expect_equal_to_cpu({{1, 20, 11, 45}, {Distribution::wide, type}, {.layout = Layout::nt, .result_type = result}});
  }
}

TEST_F(DeviceReplay, AgreesOnInfinitiesNanAndSubnormals) {
  expect_equal_to_cpu({{1, 40, 33, 70}, {}, {.layout = Layout::nt}, true});
  expect_equal_to_cpu({{1, 40, 33, 70}, {Distribution::wide}, {}, true});
}

TEST_F(DeviceReplay, TakesTheCallersScales) {
  Case test{{2, 67, 131, 300}, {Distribution::wide}, {.order = {.k_per_split = 256}}};
  for (const char* name : {"e4m3-scaled", "e4m3-block"}) {
    const GemmArithmetic& arithmetic = find_variant(Operation::gemm, name).gemm();
    Quantised a = quantise(arithmetic.a, Operand::a, operand(test, Operand::a), Layout::nn);
    Quantised b = quantise(arithmetic.b, Operand::b, operand(test, Operand::b), Layout::nn);
    for (float& scale : a.scales.as<float>()) scale *= 1.1F;
    for (float& scale : b.scales.as<float>()) scale *= 0.7F;
    test.options.scale_a = &a.scales;
    test.options.scale_b = &b.scales;
    const Tensor expected = replay_gemm(arithmetic, a.values, b.values, test.options);
    const DeviceBytes device_a(a.values.bytes());
    const DeviceBytes device_b(b.values.bytes());
    const DeviceBytes scales_a(a.scales.transposed().bytes());
    const DeviceBytes scales_b(b.scales.transposed().bytes());
    Tensor actual(expected.dtype(), expected.shape());
    const DeviceBytes result(actual.bytes().size(), 0x55);
    bench::replay_on_device(
        arithmetic, test.options.order,
        {test.extents, device_a.data(), device_b.data(), result.data(), DType::e4m3, DType::fp32, Layout::nn,
         reinterpret_cast<const float*>(scales_a.data()), reinterpret_cast<const float*>(scales_b.data())});
    result.download(actual.bytes());
    EXPECT_TRUE(same_bits(actual, expected)) << name;
  }
}

TEST_F(DeviceReplay, FollowsAmpereAndAda) {
  for (const Arch arch : {Arch::ampere, Arch::ada})
    expect_equal_to_cpu({{1, 17, 19, 75}, {}, {.order = {arch, Path::mma}}});
}

}  // namespace
}  // namespace ulpbench::testing
