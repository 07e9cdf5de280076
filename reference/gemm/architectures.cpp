// Which arithmetics an architecture can do, and the tensor core that does each.
#include <algorithm>
#include <string>

#include "reference/architectures/table.hpp"
#include "reference/gemm/integer_lines.hpp"
#include "reference/gemm/step.hpp"
#include "ulpbench/replay.hpp"

namespace ulpbench {
namespace {

std::optional<std::string> why_no_tensor_core(const GemmArithmetic& arithmetic, Arch arch) {
  const Format format = arithmetic.a.format;
  const std::string name(name_of(format));
  if (format != arithmetic.b.format && !(is_fp8(format) && is_fp8(arithmetic.b.format))) {
    return "no tensor core multiplies " + name + " by " + std::string(name_of(arithmetic.b.format));
  }
  if (format == Format::fp64 || format == Format::fp32) return "there is no model of a tensor core for " + name;
  const TensorCoreGeneration generation = traits_of(arch).tensor_cores;
  if ((generation.has_only_fp16 && format != Format::fp16) || (is_fp8(format) && generation.fp8_aligned_bits == 0)) {
    return std::string(name_of(arch)) + " has no " + name + " tensor cores";
  }
  if (arithmetic.accumulator != Format::fp32 && (arithmetic.accumulator != Format::fp16 || format != Format::fp16)) {
    return "there is no model of a tensor core that adds " + name + " products in " +
           std::string(name_of(arithmetic.accumulator));
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> why_unsupported(const GemmArithmetic& arithmetic, const GemmOrder& order) {
  if (arithmetic.chain_length < 0 || order.k_per_split < 0) return "a chain or part of K has a negative length";
  if (arithmetic.scaling() == Scaling::per_block &&
      (!arithmetic.takes_scales() || arithmetic.chain_length != kScaleBlock)) {
    return "block scaling needs whole e4m3 operands and chains of 128";
  }
  if (arithmetic.guarded && arithmetic.decomposition() != Decomposition::high_low)
    return "only split operands have a guard";
  if (arithmetic.moduli != 0 &&
      (arithmetic.multiplier != Multiplier::exact || arithmetic.moduli < 0 || arithmetic.moduli > kMostModuli)) {
    return "there are at most " + std::to_string(kMostModuli) + " moduli, and they need the exact multiplier";
  }
  if (arithmetic.multiplier == Multiplier::exact) {
    const bool is_plain = arithmetic.scaling() == Scaling::none && arithmetic.decomposition() == Decomposition::whole;
    if (!is_plain || arithmetic.chain_length > 0) return "an exact product has no scales, parts or chains";
    return std::nullopt;
  }
  if (arithmetic.multiplier == Multiplier::tensor_core) return why_no_tensor_core(arithmetic, order.arch);
  if (arithmetic.accumulator == Format::fp64) {
    if (!arithmetic.only_converts()) return "scaled and split operands need an accumulator narrower than fp64";
  } else if (arithmetic.a.format == Format::fp64 || arithmetic.b.format == Format::fp64) {
    return "fp64 operands need an fp64 accumulator";
  }
  return std::nullopt;
}

TensorCore tensor_core_of(const GemmArithmetic& arithmetic, const GemmOrder& order) {
  const TensorCoreGeneration generation = traits_of(order.arch).tensor_cores;
  TensorCore core{
      .block_length = generation.block_length,
      .aligned_bits = generation.aligned_bits,
      .floor = arithmetic.accumulator == Format::fp16 ? generation.fp16_floor : generation.fp32_floor,
      .min_exponent_a = traits_of(arithmetic.a.format).min_exponent,
      .min_exponent_b = traits_of(arithmetic.b.format).min_exponent,
  };
  if (arithmetic.a.format == Format::tf32) {
    core.block_length /= 2;
  } else if (is_fp8(arithmetic.a.format) && generation.widens_fp8_mma && order.path == Path::mma) {
    core.fp8_on_fp16_unit = true;
    core.min_exponent_a = core.min_exponent_b = traits_of(Format::fp16).min_exponent;
  } else if (is_fp8(arithmetic.a.format)) {
    core.block_length *= 2;
    core.aligned_bits = generation.fp8_aligned_bits;
  }
  core.kept_bits = std::min(core.aligned_bits, traits_of(arithmetic.accumulator).fraction_bits);
  return core;
}

}  // namespace ulpbench
