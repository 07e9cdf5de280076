// Every kernel must give the bits that its declared arithmetic gives on the CPU.
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <map>
#include <random>

#include "reference/numbers/format.hpp"
#include "tests/gemm/device_product.hpp"
#include "ulpbench/gemm.hpp"

namespace ulpbench::testing {
namespace {

/// The stored type that a variant's mainloop reads without preparing it.
DType native_type(const Product& product) {
  const GemmArithmetic& arithmetic = product.variant->gemm();
  if (arithmetic.accumulator == Format::fp64) return DType::fp64;
  if (arithmetic.has_weight_format()) return DType::bf16;
  if (!arithmetic.only_converts()) return DType::fp32;
  switch (arithmetic.a.format) {
    case Format::fp16: return DType::fp16;
    case Format::bf16: return DType::bf16;
    case Format::e4m3: return DType::e4m3;
    case Format::e5m2: return DType::e5m2;
    default: return DType::fp32;
  }
}

Product shaped(Product product, std::int64_t m, std::int64_t n, std::int64_t k) {
  std::tie(product.m, product.n, product.k) = std::tuple(m, n, k);
  return product;
}

class GemmKernel : public GpuTest, public ::testing::WithParamInterface<Path> {
 protected:
  static std::vector<Product> kernels() {
    std::vector<Product> products = every_kernel();
    std::erase_if(products, [](const Product& product) { return product.path != GetParam(); });
    return products;
  }

  void SetUp() override {
    GpuTest::SetUp();
    if (!IsSkipped() && kernels().empty()) GTEST_SKIP() << "this GPU lacks the path";
  }
};

TEST_P(GemmKernel, EqualsItsReplayAtTinyEvenAndOddShapes) {
  for (const Product& kernel : kernels()) {
    EXPECT_TRUE(equals_replay(shaped(kernel, 1, 1, 1)));
    EXPECT_TRUE(equals_replay(shaped(kernel, 128, 128, 64)));
    EXPECT_TRUE(equals_replay(shaped(kernel, 129, 65, 33)));
    EXPECT_TRUE(equals_replay(shaped(kernel, 1000, 999, 1001)));
  }
}

TEST_P(GemmKernel, EqualsItsReplayWhenBlocksTakeSeveralLargeTiles) {
  int turn = 0;
  for (Product kernel : kernels()) {
    kernel.draw.type = native_type(kernel);
    kernel.layout = turn % 2 == 0 ? Layout::nt : Layout::nn;
    EXPECT_TRUE(equals_replay(shaped(kernel, 2900, 2808, 400)));
    EXPECT_TRUE(equals_replay(shaped(kernel, 3000, 3064, 200)));  // Tiles of 128x192, where they exist.
    kernel.layout = turn % 2 == 0 ? Layout::nn : Layout::nt;
    kernel.result_type = std::array{DType::fp16, DType::bf16, DType::fp32}[turn++ % 3];
    EXPECT_TRUE(equals_replay(shaped(kernel, 1400, 1400 + turn % 2, 48)));
    EXPECT_TRUE(equals_replay(shaped(kernel, 1400, 2600 + turn % 2, 48)));
    kernel.layout = Layout::tn;
    EXPECT_TRUE(equals_replay(shaped(kernel, 2896, 2800, 200)));
  }
}

TEST_P(GemmKernel, EqualsItsReplayWhereATileReachesIntoTwoBlocksOfScales) {
  for (Product kernel : kernels()) {
    if (kernel.variant->gemm().a.format != Format::e4m3) continue;
    kernel.result_type = DType::bf16;
    EXPECT_TRUE(equals_replay(shaped(kernel, 1024, 2432, 300)));  // Tiles of 128x160, and the last one moves back.
    EXPECT_TRUE(equals_replay(shaped(kernel, 1000, 2500, 300)));
  }
}

TEST_P(GemmKernel, EqualsItsReplayWhenKIsSplit) {
  for (Product kernel : kernels()) {
    kernel.batch = 2;
    EXPECT_TRUE(equals_replay(shaped(kernel, 20, 70, 17001)));
  }
}

TEST_P(GemmKernel, EqualsItsReplayUnderTheSplitThatItIsGiven) {
  for (Product kernel : kernels()) {
    kernel.split_k = kernels::kSplitInvariant;
    EXPECT_TRUE(equals_replay(shaped(kernel, 20, 70, 5001)));
    kernel.split_k = 7;  // More parts and tiles than the card has SMs, which the plan itself never chooses.
    EXPECT_TRUE(equals_replay(shaped(kernel, 1100, 900, 1000)));
  }
}

TEST_P(GemmKernel, EqualsItsReplayWithTheCallersScales) {
  for (Product kernel : kernels()) {
    if (!kernel.variant->gemm().takes_scales()) continue;
    kernel.has_scales = true;
    kernel.draw.type = dtype_of(kernel.variant->gemm().a.format);
    for (const Layout layout : {Layout::nt, Layout::nn, Layout::tn}) {
      kernel.layout = layout;
      kernel.result_type = layout == Layout::nt ? DType::bf16 : DType::fp32;
      EXPECT_TRUE(equals_replay(shaped(kernel, 1, 1, 1)));
      EXPECT_TRUE(equals_replay(shaped(kernel, 61, 520, 7168)));
      EXPECT_TRUE(equals_replay(shaped(kernel, 2901, 2808, 400)));
    }
  }
}

TEST_P(GemmKernel, EqualsItsReplayWithAQuantisedWeight) {
  std::vector<Product> products = kernels();
  for (const Variant& variant : byte_weight_variants()) products.push_back({.variant = &variant, .path = GetParam()});
  for (Product kernel : products) {
    if (!kernel.variant->gemm().has_weight_format()) continue;
    kernel.has_weight = true;
    for (const DType type : {DType::bf16, DType::fp16}) {
      kernel.draw.type = kernel.result_type = type;
      EXPECT_TRUE(equals_replay(shaped(kernel, 1, 1, 1)));
      EXPECT_TRUE(equals_replay(shaped(kernel, 7, 75, 1163)));
      EXPECT_TRUE(equals_replay(shaped(kernel, 16, 264, 4096)));
    }
    kernel.draw.type = kernel.result_type = DType::fp32;
    EXPECT_TRUE(equals_replay(shaped(kernel, 300, 520, 384)));
    kernel.has_weight = false;
    EXPECT_TRUE(equals_replay(shaped(kernel, 3, 10, 35000)));  // A block of threads cannot hold such a row.
  }
}

TEST_P(GemmKernel, GivesTheExactProductOfPlainInt8) {
  Product kernel{.variant = &find_variant(Operation::gemm, "int8"),
                 .path = GetParam(),
                 .draw = {.type = DType::int8},
                 .result_type = DType::int32};
  for (const Layout layout : {Layout::nt, Layout::nn, Layout::tn}) {
    kernel.layout = layout;
    EXPECT_TRUE(equals_replay(shaped(kernel, 33, 67, 4099)));
    EXPECT_TRUE(equals_replay(shaped(kernel, 40, 72, 4096)));
  }
  kernel.layout = Layout::nt;
  EXPECT_TRUE(equals_replay(shaped(kernel, 2900, 2808, 400)));
}

TEST_P(GemmKernel, EqualsItsReplayOnRandomProblems) {
  std::mt19937 random(7);
  const auto one_of = [&](auto... choices) { return std::array{choices...}[random() % sizeof...(choices)]; };
  for (Product product : kernels()) {
    for (int trial = 0; trial < 16; ++trial) {
      // Half the trials keep every row aligned, so that the mainloop reads the stored operands itself.
      const int unit = trial % 2 == 0 ? 16 : 1;
      const auto up_to = [&](int most) { return static_cast<int>(1 + random() % most); };
      const auto padding = [&](std::int64_t columns) {
        const auto some = [&] { return unit * one_of(0, 0, 1, 3); };
        return Padding{some(), static_cast<int>((unit - columns % unit) % unit) + some(), some()};
      };
      product = shaped(product, up_to(one_of(20, 300)), up_to(one_of(20, 300)), up_to(one_of(40, 400, 3000)));
      product.batch = one_of(1, 1, 3, product.k < 100 ? 40 : 2);
      product.layout = one_of(Layout::nt, Layout::nn, Layout::tn);
      product.split_k = one_of(kernels::kSplitAuto, kernels::kSplitAuto, kernels::kSplitInvariant, 1 + up_to(6));
      product.result_type = one_of(DType::fp32, DType::fp32, DType::fp16, DType::bf16);
      product.draw = {static_cast<Distribution>(random() % 8),
                      trial % 4 < 2 ? native_type(product)
                                    : one_of(DType::fp32, DType::fp16, DType::bf16, DType::e4m3, DType::e5m2),
                      random()};
      product.has_scales = product.variant->gemm().takes_scales() && trial % 8 < 4;
      if (product.has_scales) product.draw.type = dtype_of(product.variant->gemm().a.format);
      product.has_weight = product.variant->gemm().has_weight_format() && !product.has_scales && trial % 3 == 0;
      product.a = padding(product.layout == Layout::tn ? product.m : product.k);
      product.b = padding(product.layout == Layout::nt ? product.k : product.n);
      product.c = padding(product.n);
      EXPECT_TRUE(equals_replay(product));
    }
  }
}

/// A's rows repeat with this period. It is prime, so each row comes to every place in a tile.
constexpr std::int64_t kDistinctRows = 37;

/// Whether each row of the result has the bits of its original. A starts at the row `first`.
bool rows_match(const Tensor& result, const Tensor& originals, std::int64_t first) {
  const std::size_t row_bytes = originals.bytes().size() / kDistinctRows;
  for (std::size_t row = 0; row < result.bytes().size() / row_bytes; ++row) {
    const std::byte* original = &originals.bytes()[(first + row) % kDistinctRows * row_bytes];
    if (std::memcmp(&result.bytes()[row * row_bytes], original, row_bytes) != 0) return false;
  }
  return true;
}

TEST_P(GemmKernel, GivesARowTheSameBitsAtAnyMPlaceAndBatchWhenInvariant) {
  constexpr std::int64_t kMostRows = 5000;
  // The number of matrices, and M.
  constexpr std::pair<int, int> kBatches[] = {{1, 1},         {1, 8},   {1, 17},  {1, 48},  {1, 64},
                                              {1, 128},       {1, 200}, {1, 256}, {1, 640}, {1, 2048},
                                              {1, kMostRows}, {5, 3},   {3, 130}};
  for (const auto& [n, k] : {std::pair{1536, 7168}, {4096, 4096}, {200, 1008}}) {
    std::map<DType, std::pair<DeviceBytes, DeviceBytes>> operands;
    for (Product kernel : kernels()) {
      if (kernel.variant->gemm().a.scaling.rule == ScaleRule::two_level) continue;  // Its rows share a scale.
      kernel.split_k = kernels::kSplitInvariant;
      kernel.draw.type = native_type(kernel);
      if (!operands.contains(kernel.draw.type)) {
        const Tensor rows = generate(product_input(kernel.draw, Operand::a, k), {kDistinctRows, k});
        const std::int64_t copies = kMostRows / kDistinctRows + 2;
        DeviceBytes a(copies * rows.bytes().size());
        for (std::int64_t copy = 0; copy < copies; ++copy) a.upload(rows.bytes(), copy * rows.bytes().size());
        operands.try_emplace(kernel.draw.type, std::move(a),
                             DeviceBytes(generate(product_input(kernel.draw, Operand::b, k), {n, k}).bytes()));
      }
      const auto& [a, b] = operands.at(kernel.draw.type);
      const Tensor originals = multiply_on_gpu(shaped(kernel, kDistinctRows, n, k), a.data(), b.data(), false);
      for (const auto& [batch, m] : kBatches) {
        kernel.batch = batch;
        const std::int64_t first = (m + batch) % kDistinctRows;
        const std::byte* start = a.data() + first * k * size_of(kernel.draw.type);
        EXPECT_TRUE(rows_match(multiply_on_gpu(shaped(kernel, m, n, k), start, b.data(), batch > 1), originals, first))
            << kernel.variant->name << ' ' << to_string({batch, m, n, k});
      }
    }
  }
}

/// Zeros, subnormals, ties, the edges of each format's range, infinities and NaN.
std::vector<float> awkward_values() {
  using Limits = std::numeric_limits<float>;
  std::vector<float> values{0.0f,     448.0f,   464.0f, 465.0f, 57344.0f, 61439.0f, 61440.0f,      65504.0f,
                            65519.0f, 65520.0f, 1e-7f,  6e-5f,  1e-3f,    1e30f,    Limits::max(), Limits::infinity()};
  for (const std::uint32_t bits : {0x00000001u, 0x00001000u, 0x00003000u, 0x007ff000u, 0x00800000u, 0x3f801000u,
                                   0x3f803000u, 0x3f808000u, 0x7f7ff000u, 0x7fc00000u, 0x7fffffffu, 0x7f800001u}) {
    values.push_back(std::bit_cast<float>(bits));
  }
  for (std::size_t i = 0, count = values.size(); i < count; ++i) values.push_back(-values[i]);
  return values;
}

TEST_P(GemmKernel, ConvertsAwkwardValuesAsDeclared) {
  const std::vector<float> values = awkward_values();
  const auto count = static_cast<std::int64_t>(values.size());
  // Rows, short columns and long columns are each prepared in their own way.
  for (const auto& [layout, k] : {std::pair{Layout::nt, 16}, {Layout::tn, 16}, {Layout::tn, 528}}) {
    Tensor operand(DType::fp32, {1, count + 1, k});
    for (std::int64_t row = 0; row < count; ++row) operand.as<float>()[row * k] = values[row];
    operand.as<float>()[count * k] = 1.0f;
    for (Product kernel : kernels()) {
      kernel.layout = layout;
      EXPECT_TRUE(equals_replay(shaped(kernel, count + 1, count + 1, k), operand, operand));
    }
  }
}

TEST_P(GemmKernel, EqualsItsReplayOnRowsOfVeryDifferentScale) {
  for (const int k : {200, 1100}) {  // Long columns get their scales in a launch of their own.
    Tensor a = generate(product_input({}, Operand::a, k), {1, 70, k});
    Tensor b = generate(product_input({}, Operand::b, k), {1, 70, k});
    for (std::int64_t i = 0; i < a.size(); ++i) {
      a.set(i, std::ldexp(a.at(i), static_cast<int>(i / k * 4 - 150)));
      b.set(i, std::ldexp(b.at(i), static_cast<int>(i / k * 4 - 150)));
    }
    for (Product kernel : kernels()) {
      for (const Layout layout : {Layout::nt, Layout::nn, Layout::tn}) {
        kernel.layout = layout;
        EXPECT_TRUE(equals_replay(shaped(kernel, 70, 70, k), a, b));
      }
      // Aligned columns are read four at a time, all but the last two, which lie beside the padding.
      kernel.layout = Layout::tn;
      kernel.a = kernel.b = Padding{.after_row = 2};
      EXPECT_TRUE(equals_replay(shaped(kernel, 70, 70, k), a, b));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Paths, GemmKernel, ::testing::Values(Path::wgmma, Path::mma),
                         [](const auto& path) { return std::string(name_of(path.param)); });

}  // namespace
}  // namespace ulpbench::testing
