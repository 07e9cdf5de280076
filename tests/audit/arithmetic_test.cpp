// What the audit reads from kernels whose arithmetic is declared, or is known by construction.
#include <gmock/gmock.h>

#include "bench/audit/kernels.hpp"
#include "judge/audit/calls/random.hpp"
#include "reference/numbers/format.hpp"
#include "tests/audit/stand_in.hpp"

namespace ulpbench::audit::testing {
namespace {

/// Enough for the widths, the reading at base and the reproducibility.
constexpr std::int64_t kCalls = 330;

std::unique_ptr<Kernel> replayed(Operation operation, std::string_view variant) {
  return bench::audit_kernel({.operation = operation, .variant = std::string(variant), .backend = "model"});
}

Tensor random_tensor(DType type, const Shape& shape, Random& random) {
  Tensor tensor(type, shape);
  for (std::int64_t i = 0; i < tensor.size(); ++i)
    tensor.set(i, static_cast<double>(random.between(-1000000, 1000000)) / 3e5);
  return tensor;
}

bool same_bits(const Tensor& one, const Tensor& other) { return std::ranges::equal(one.bytes(), other.bytes()); }

TEST(AuditArithmetic, ReadsWhatEachOfOurProductsDeclares) {
  for (const Variant& variant : variants(Operation::gemm)) {
    if (variant.peer || variant.gemm().moduli > 0) continue;  // fp64-int8 has the next test.
    SCOPED_TRACE(variant.name);
    const auto kernel = replayed(Operation::gemm, variant.name);
    const DType stored = variant.gemm().accumulator == Format::fp64 ? DType::fp64 : DType::fp32;
    const Report report = run(*kernel, {.dtype = stored, .max_shape = {64, 64, 512}, .calls = kCalls});
    EXPECT_TRUE(report.is_sound()) << to_text(report);
    ASSERT_NE(report.base_reading(), nullptr) << to_text(report);
    const std::optional<Arithmetic>& found = report.base_reading()->arithmetic;
    // The probes model no scales of blocks, and no integer codes.
    const bool is_readable = !variant.gemm().scales_chains() && !variant.gemm().has_weight_format();
    EXPECT_EQ(found ? variant_name(*found) : "", is_readable ? variant.name : "") << to_text(report);
    EXPECT_EQ(report.reproducibility.deterministic, true);

    const GemmArithmetic& declared = variant.gemm();
    if (declared.decomposition != Decomposition::whole || declared.a.format == format_of(stored)) continue;
    if (declared.has_weight_format()) continue;  // The digits that a value keeps depend on its block.
    EXPECT_EQ(report.groundwork.precision.operands[1],
              (Width{traits_of(declared.b.format).fraction_bits, declared.b.rounding}));
  }
}

TEST(AuditArithmetic, FindsFp64Int8SoundWithFewModuliAndWithMany) {
  for (const std::string_view variant : {"fp64-int8x6", "fp64-int8"}) {
    const auto kernel = replayed(Operation::gemm, variant);
    const Report report = run(*kernel, {.dtype = DType::fp64, .max_shape = {64, 64, 512}, .calls = kCalls});
    EXPECT_TRUE(report.is_sound()) << to_text(report);
  }
}

TEST(AuditArithmetic, ReadsHowOurProductsSplitKAtAThinShape) {
  for (const std::string_view variant : {"fp32-fma", "fp16x3", "e4m3"}) {
    const auto kernel = replayed(Operation::gemm, variant);
    const Report report = run(*kernel, {.max_shape = {32, 32, 512}, .calls = kCalls});
    const Reading reading = read_at(*kernel, report, {8, 24, 3500});
    ASSERT_TRUE(reading.arithmetic) << variant << to_text(reading, Operation::gemm);
    EXPECT_EQ(variant_name(*reading.arithmetic), variant);
    EXPECT_GT(as_plain(*reading.arithmetic)->second.k_per_split, 0) << variant;
  }
}

TEST(AuditArithmetic, ReadsWhatEachOfOurSumsDeclares) {
  for (const Variant& variant : variants(Operation::sum)) {
    if (variant.peer) continue;
    SCOPED_TRACE(variant.name);
    const Accumulator declared = variant.sum().accumulator;
    const DType type = declared == Accumulator::narrow ? DType::fp16 : DType::fp32;
    const auto kernel = replayed(Operation::sum, variant.name);
    const Report report =
        run(*kernel, {.operation = Operation::sum, .dtype = type, .max_shape = {256, 4096}, .calls = kCalls});
    EXPECT_TRUE(report.is_sound()) << to_text(report);
    const AccumulatorWidth& found = report.groundwork.precision.accumulator;
    if (declared == Accumulator::compensated) {
      EXPECT_EQ(found.kind, Summing::compensated);
      continue;
    }
    if (declared == Accumulator::exact) {
      EXPECT_EQ(found.kind, Summing::exact);
    } else {
      EXPECT_EQ(found.fraction_bits, declared == Accumulator::fp64 ? 52 : traits_of(format_of(type)).fraction_bits);
    }
    for (const Shape& shape : {Shape{128, 512}, Shape{3, 40001}}) {
      const Reading reading = read_at(*kernel, report, shape);
      EXPECT_TRUE(reading.arithmetic) << to_text(reading, Operation::sum);
    }
  }
}

LibraryOrder draw_order(Random& random, const Extents& extents) {
  LibraryOrder order;
  if (std::min(extents.m, extents.n) == 1) {
    order = {
        .instruction = 0, .grain = 1, .lanes = random.one_of({1, 2, 4, 16, 32, 128}), .run = random.one_of({1, 4, 64})};
    order.tree = random.percent(70);
    if (order.tree) order.run = std::min(order.run, (extents.k + order.lanes - 1) / order.lanes);
    if (!order.tree) order.chunk = order.lanes * random.one_of({16, 256});
    if (random.percent(20)) order.parts = random.between(2, 5);
    return order;
  }
  if (random.percent(10)) return {.instruction = 0, .parts = random.one_of({2, 4}), .grain = 1, .chunk = 128};
  if (random.percent(60)) order.parts = random.between(1, std::max<std::int64_t>(extents.k / 100, 1));
  if (random.percent(25)) return {.parts = order.parts, .grain = 64};
  order.instruction = static_cast<int>(random.one_of({8, 16, 16}));
  order.remainder_tile = order.instruction == 8 ? 32 : random.one_of({32, 64, 128});
  order.merge = static_cast<LibraryOrder::Merge>(random.between(0, 2));
  if (order.remainder_tile == 64 && random.percent(20)) {
    order.lanes = 2;
    order.run = 32;
  }
  return order;
}

TEST(AuditArithmetic, WhatItReadsFromALibrarysOrdersReplaysNewInputsBitForBit) {
  constexpr int kShapes = 100;
  for (const DType type : {DType::fp16, DType::bf16}) {
    LibraryOrder order;
    StandIn kernel([&](Call& call) { return multiply_in_order(call.a, call.b, order, type); }, type, {});
    const Report report = run(kernel, {.dtype = type, .max_shape = {32, 32, 256}, .calls = kCalls});
    Random random(static_cast<std::uint64_t>(type));
    int matched = 0;
    std::string misses;
    for (int i = 0; i < kShapes; ++i) {
      const auto line_count = [&] { return random.percent(12) ? 1 : random.spread_between(2, 48); };
      const Extents extents{line_count(), line_count(), random.spread_between(2, 3000)};
      order = draw_order(random, extents);
      const Reading reading = read_at(kernel, report, {extents.m, extents.n, extents.k});
      const Tensor operands[] = {random_tensor(type, {extents.m, extents.k}, random),
                                 random_tensor(type, {extents.k, extents.n}, random)};
      if (reading.arithmetic) {
        ++matched;
        EXPECT_TRUE(
            same_bits(replay(*reading.arithmetic, operands), multiply_in_order(operands[0], operands[1], order, type)))
            << to_text(reading, Operation::gemm);
      } else {
        misses += ::testing::PrintToString(std::vector{std::int64_t{order.instruction}, order.remainder_tile,
                                                       order.parts, order.lanes, order.run, order.chunk}) +
                  to_text(reading, Operation::gemm);
      }
    }
    EXPECT_EQ(matched, kShapes) << misses;
  }
}

TEST(AuditArithmetic, SaysFromWhichMTheOperandsAreTf32) {
  StandIn kernel([](Call& call) {
    const GemmArithmetic tf32 = find_variant(Operation::gemm, "tf32-rne").gemm();
    return replay_gemm(call.extents.m >= 23 ? tf32 : GemmArithmetic{}, call.a, call.b);
  });
  const Report report = run(kernel, {.max_shape = {64, 32, 256}, .calls = 700});
  ASSERT_EQ(report.changes.size(), 1U) << to_text(report);
  EXPECT_THAT(to_text(report), ::testing::HasSubstr("where M <= 22, A: 23 fraction bits, as stored"));
  EXPECT_EQ(report.reproducibility.batch_invariant, false);
  EXPECT_EQ(report.reproducibility.differs_at->m, 23);
}

TEST(AuditArithmetic, ReadsWhatBecomesOfSubnormalsAndSpecials) {
  StandIn kernel([](Call& call) {
    for (float& value : call.a.as<float>())
      value = std::isinf(value) ? 3e38F : std::isnormal(value) || std::isnan(value) ? value : 0;
    return call.product();
  });
  const Specials specials = run(kernel, {.max_shape = {32, 32, 64}, .calls = kCalls}).specials;
  EXPECT_EQ(specials.flushes_operands, true);
  EXPECT_EQ(specials.flushes_results, false);
  EXPECT_EQ(specials.infinity, Fate::becomes_finite);
  EXPECT_EQ(specials.nan, Fate::kept);
}

}  // namespace
}  // namespace ulpbench::audit::testing
