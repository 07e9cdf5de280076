#include <algorithm>
#include <array>
#include <vector>

#include "reference/gemm/weight_formats.hpp"
#include "reference/numbers/names.hpp"
#include "reference/variants/recipes.hpp"
#include "ulpbench/variants.hpp"

namespace ulpbench {
namespace {

/// Both operands converted alike, and multiplied on the tensor cores. `rest` holds whatever else is special.
constexpr GemmArithmetic tensor_core(Conversion operands, GemmArithmetic rest = {}) {
  rest.a = rest.b = operands;
  rest.multiplier = Multiplier::tensor_core;
  return rest;
}

/// A power of two for each row of A and column of B. With a binade to spare, rounding cannot overflow.
constexpr Conversion scaled_by_line(Format format) {
  return {.format = format, .scaling = {.rule = ScaleRule::power_of_two, .headroom = 1}};
}

/// The blocks of DeepSeek's recipe, whose floor keeps a block of zeros from a division by zero.
constexpr Conversion e4m3_blocks(int lines, int terms) {
  return {.format = Format::e4m3,
          .scaling = {.rule = ScaleRule::absmax, .lines = lines, .terms = terms, .min_absmax = 1e-4F}};
}

/// Three products of high and low parts.
constexpr GemmArithmetic split(Conversion parts, int chain_length) {
  return tensor_core(parts,
                     {.chain_length = chain_length, .decomposition = Decomposition::high_low, .guard = Guard::fp64});
}

/// Each code times its block's scale, in bf16.
constexpr Conversion decoded(Conversion codes) {
  codes.scaling.decoded = Format::bf16;
  return codes;
}

constexpr GemmArithmetic weights_in(Conversion codes) {
  return {.a = {Format::bf16}, .b = decoded(codes), .multiplier = Multiplier::tensor_core};
}

/// Blackwell multiplies these codes. Our kernels have their error, but run in bf16.
constexpr Variant emulation_of(std::string_view name, Conversion codes) {
  return {.name = name, .arithmetic = tensor_core(decoded(codes)), .emulated = true};
}

constexpr GemmArithmetic kInt8Codes{.a = kInt8, .b = kInt8, .multiplier = Multiplier::integer};
constexpr GemmArithmetic kE4m3Blocks{
    .a = e4m3_blocks(1, 128), .b = e4m3_blocks(128, 128), .multiplier = Multiplier::tensor_core, .chain_length = 128};
constexpr GemmArithmetic kFp64Fmas{.a = {Format::fp64}, .b = {Format::fp64}, .accumulator = Format::fp64};

constexpr GemmArithmetic fp64_from_int8(int moduli) {
  GemmArithmetic arithmetic = kFp64Fmas;
  arithmetic.multiplier = Multiplier::exact;
  arithmetic.moduli = moduli;
  return arithmetic;
}

/// Grouped by operation, in the order of that enum.
constexpr auto kVariants = std::to_array<Variant>({
    {"fp32-fma", GemmArithmetic{}, recipes::kFp32},
    {"fp32-nofma", GemmArithmetic{.multiplier = Multiplier::separate}},
    {"tf32-trunc", tensor_core({Format::tf32, Rounding::toward_zero}), recipes::kTf32Truncated},
    {"tf32-rna", tensor_core({Format::tf32, Rounding::nearest_away}), recipes::kTf32},
    {"tf32-rne", tensor_core({Format::tf32}), recipes::kTf32},
    {"fp16", tensor_core({Format::fp16}), recipes::kFp16},
    {"bf16", tensor_core({Format::bf16}), recipes::kBf16},
    {"fp16-acc16", tensor_core({Format::fp16}, {.accumulator = Format::fp16}), recipes::kFp16Accumulator},
    {"e4m3", tensor_core({Format::e4m3}, {.chain_length = 128}), recipes::kE4m3},
    {"e5m2", tensor_core({Format::e5m2}, {.chain_length = 128}), recipes::kE5m2},
    {"e4m3-fast", tensor_core({Format::e4m3}), recipes::kE4m3Fast},
    {"e5m2-fast", tensor_core({Format::e5m2}), recipes::kE5m2Fast},
    {"fp16-scaled", tensor_core(scaled_by_line(Format::fp16))},
    {"e4m3-scaled", tensor_core(scaled_by_line(Format::e4m3), {.chain_length = 128}), recipes::kE4m3Scaled},
    {"e4m3-block", kE4m3Blocks, recipes::kE4m3Block},
    {"int8", kInt8Codes, recipes::kInt8},
    {"int4-weights", weights_in(kInt4)},
    {"mxfp4-weights", weights_in(kMxfp4)},
    {"nvfp4-weights", weights_in(kNvfp4)},
    emulation_of("mxfp8", kMxfp8),
    emulation_of("mxfp4", kMxfp4),
    emulation_of("nvfp4", kNvfp4),
    {"fp16x3", split(scaled_by_line(Format::fp16), 64)},
    {"bf16x3", split({Format::bf16}, 64), recipes::kBf16x3},
    {"tf32x3", split({Format::tf32}, 32), recipes::kTf32x3},
    {"exact", GemmArithmetic{.multiplier = Multiplier::exact}},
    {"fp64-fma", kFp64Fmas, recipes::kFp64},
    {"fp64-int8", fp64_from_int8(14)},
    {"cublas-fp64", kFp64Fmas, recipes::kFp64, true},
    {"cublas-fp64-emulated", kFp64Fmas, recipes::kFp64Emulated, true, true},
    {"cublas-fp32", GemmArithmetic{}, recipes::kFp32, true},
    {"cublas-tf32", tensor_core({Format::tf32}), recipes::kTf32, true},
    {"cublas-fp16", tensor_core({Format::fp16}), recipes::kFp16, true},
    {"cublas-bf16", tensor_core({Format::bf16}), recipes::kBf16, true},
    {"cublas-fp16-acc16", tensor_core({Format::fp16}, {.accumulator = Format::fp16}), recipes::kFp16Accumulator, true},
    {"cublas-e4m3", tensor_core({Format::e4m3}, {.chain_length = 128}), recipes::kE4m3, true},
    {"cublas-e4m3-fast", tensor_core({Format::e4m3}), recipes::kE4m3Fast, true},
    {"cublas-e4m3-block", kE4m3Blocks, recipes::kE4m3Block, true},
    {"cublas-int8", kInt8Codes, recipes::kInt8, true},

    {"sequential", SumArithmetic{Accumulator::wide, Schedule::sequential}, recipes::kSequentialSum},
    {"atomic", SumArithmetic{Accumulator::wide, Schedule::atomic}, recipes::kAtomicSum},
    {"shuffle-atomic", SumArithmetic{Accumulator::wide, Schedule::shuffle_atomic}, recipes::kBlockAtomicSum},
    {"shuffle", SumArithmetic{Accumulator::wide, Schedule::shuffle}, recipes::kWideSum},
    {"tree", SumArithmetic{Accumulator::wide, Schedule::tree}, recipes::kWideSum},
    {"shuffle-narrow", SumArithmetic{Accumulator::narrow, Schedule::shuffle}, recipes::kNarrowSum},
    {"kahan", SumArithmetic{Accumulator::compensated, Schedule::shuffle}},
    {"fp64", SumArithmetic{Accumulator::fp64, Schedule::shuffle}, recipes::kFp64Sum},
    {"exact", SumArithmetic{Accumulator::exact, Schedule::shuffle}},
    {"cub", SumArithmetic{Accumulator::wide, Schedule::shuffle}, recipes::kWideSum, true},

    {"fma", AffineArithmetic::fma, recipes::kFusedAffine},
    {"nofma", AffineArithmetic::nofma, recipes::kSeparateAffine},
    {"fma-reordered", AffineArithmetic::fma_reordered, recipes::kReorderedAffine},
    {"fp64", AffineArithmetic::fp64, recipes::kFp64Affine},
});

constexpr auto kModuliSweep = std::to_array<Variant>({
    {"fp64-int8x6", fp64_from_int8(6)},
    {"fp64-int8x7", fp64_from_int8(7)},
    {"fp64-int8x8", fp64_from_int8(8)},
    {"fp64-int8x9", fp64_from_int8(9)},
    {"fp64-int8x10", fp64_from_int8(10)},
    {"fp64-int8x11", fp64_from_int8(11)},
    {"fp64-int8x12", fp64_from_int8(12)},
    {"fp64-int8x13", fp64_from_int8(13)},
    {"fp64-int8x14", fp64_from_int8(14)},
    {"fp64-int8x15", fp64_from_int8(15)},
    {"fp64-int8x16", fp64_from_int8(16)},
});

constexpr auto kByteWeights =
    std::to_array<Variant>({{"int8-weights", weights_in(kInt8)}, {"mxfp8-weights", weights_in(kMxfp8)}});

constexpr Named<Operation> kOperations[] = {
    {Operation::gemm, "gemm"}, {Operation::sum, "sum"}, {Operation::affine, "affine"}};

}  // namespace

std::string_view name_of(Operation operation) { return name_in(kOperations, operation); }

Operation parse_operation(std::string_view name) { return parse_name(name, kOperations, "operation"); }

std::span<const Variant> variants() { return kVariants; }

std::span<const Variant> variants(Operation operation) {
  return std::ranges::equal_range(kVariants, operation, {}, &Variant::operation);
}

std::span<const Variant> moduli_sweep() { return kModuliSweep; }

std::span<const Variant> byte_weight_variants() { return kByteWeights; }

const Variant* variant_named(Operation operation, std::string_view name) {
  for (const std::span<const Variant> list : {variants(), moduli_sweep(), byte_weight_variants()}) {
    for (const Variant& variant : list) {
      if (variant.name == name && variant.operation() == operation) return &variant;
    }
  }
  return nullptr;
}

const Variant& find_variant(Operation operation, std::string_view name) {
  if (const Variant* variant = variant_named(operation, name)) return *variant;
  const std::span<const Variant> choices = variants(operation);
  std::vector<std::string_view> names(choices.size());
  std::ranges::transform(choices, names.begin(), &Variant::name);
  return choices[position_of_name(name, names, std::string(name_of(operation)) + " variant")];
}

}  // namespace ulpbench
