// Which arithmetics an architecture can do, and the tensor core that does each.
#include <algorithm>
#include <string>

#include "reference/architectures/table.hpp"
#include "reference/gemm/integer_lines.hpp"
#include "reference/gemm/step.hpp"
#include "reference/gemm/weight_formats.hpp"
#include "ulpbench/replay.hpp"

namespace ulpbench {
namespace {

std::optional<std::string> why_no_tensor_core(const GemmArithmetic& arithmetic, Arch arch) {
  const Format format = arithmetic.a.multiplied();
  const Format other = arithmetic.b.multiplied();
  const std::string name(name_of(format));
  if (format != other && !(is_fp8(format) && is_fp8(other))) {
    return "no tensor core multiplies " + name + " by " + std::string(name_of(other));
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

std::optional<std::string> why_not_scaled(const GemmArithmetic& arithmetic, const Conversion& operand) {
  const Scaling& scaling = operand.scaling;
  if (operand.is_decoded() || arithmetic.multiplier == Multiplier::integer) {
    const bool is_plain = arithmetic.decomposition == Decomposition::whole && arithmetic.chain_length == 0;
    return is_plain && is_weight_format(operand) ? std::nullopt : std::optional("there is no replay of this quantiser");
  }
  const Scaling replayed{scaling.rule,   scaling.lines,    scaling.terms,
                         scaling.format, scaling.headroom, scaling.min_absmax};
  if (operand.format > Format::e5m2 || scaling.rule > ScaleRule::absmax || scaling != replayed)
    return "there is no replay of this quantiser";
  if (!operand.is_scaled()) return scaling == Scaling{} ? std::nullopt : std::optional("a scaling needs a rule");
  if (scaling.lines < 0 || scaling.terms < 0 || scaling.headroom < 0) return "a scaling has a negative number";
  if (scaling.format == Format::fp64 || operand.format == Format::fp64)
    return "scales and scaled operands are at most fp32";
  if (scaling.terms != kWhole && (arithmetic.chain_length == 0 || scaling.terms % arithmetic.chain_length != 0)) {
    return "blocks of " + std::to_string(scaling.terms) + " along K need chains whose length divides that";
  }
  if (arithmetic.guard != Guard::none &&
      (scaling.rule != ScaleRule::power_of_two || scaling.lines != 1 || scaling.terms != kWhole)) {
    return "with a guard, the scales must be a power of two for each line";
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> why_unsupported(const GemmArithmetic& arithmetic, const GemmOrder& order) {
  if (arithmetic.chain_length < 0 || order.k_per_split < 0) return "a chain or part of K has a negative length";
  for (const Conversion& operand : {arithmetic.a, arithmetic.b}) {
    if (auto reason = why_not_scaled(arithmetic, operand)) return reason;
  }
  if (arithmetic.guard != Guard::none && arithmetic.decomposition != Decomposition::high_low)
    return "only split operands have a guard";
  if (arithmetic.moduli != 0 &&
      (arithmetic.multiplier != Multiplier::exact || arithmetic.moduli < 0 || arithmetic.moduli > kMostModuli)) {
    return "there are at most " + std::to_string(kMostModuli) + " moduli, and they need the exact multiplier";
  }
  if (arithmetic.multiplier == Multiplier::exact) {
    const bool is_plain = !arithmetic.has_scales() && arithmetic.decomposition == Decomposition::whole;
    if (!is_plain || arithmetic.chain_length > 0) return "an exact product has no scales, parts or chains";
    return std::nullopt;
  }
  if (arithmetic.multiplier == Multiplier::integer) {
    if (arithmetic.a.multiplied() != Format::int8 || arithmetic.b.multiplied() != Format::int8)
      return "only int8 codes are added as integers";
    if (!traits_of(order.arch).tensor_cores.has_only_fp16) return std::nullopt;
    return std::string(name_of(order.arch)) + " has no int8 tensor cores";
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
  const Format format = arithmetic.a.multiplied();
  TensorCore core{
      .block_length = generation.block_length,
      .aligned_bits = generation.aligned_bits,
      .floor = arithmetic.accumulator == Format::fp16 ? generation.fp16_floor : generation.fp32_floor,
      .min_exponent_a = traits_of(format).min_exponent,
      .min_exponent_b = traits_of(arithmetic.b.multiplied()).min_exponent,
  };
  if (format == Format::tf32) {
    core.block_length /= 2;
  } else if (is_fp8(format) && generation.widens_fp8_mma && order.path == Path::mma) {
    core.fp8_on_fp16_unit = true;
    core.min_exponent_a = core.min_exponent_b = traits_of(Format::fp16).min_exponent;
  } else if (is_fp8(format)) {
    core.block_length *= 2;
    core.aligned_bits = generation.fp8_aligned_bits;
  }
  core.kept_bits = std::min(core.aligned_bits, traits_of(arithmetic.accumulator).fraction_bits);
  return core;
}

std::vector<TensorCoreKind> distinct_tensor_cores(const GemmArithmetic& arithmetic, std::optional<Arch> only) {
  std::vector<TensorCoreKind> kinds;
  // The default architecture comes first, and those without our kernels last.
  std::vector<Arch> ranked(architectures().begin(), architectures().end());
  std::ranges::stable_sort(ranked, {}, [](Arch arch) { return std::pair(arch != kDefaultArch, arch < Arch::ampere); });
  for (const Arch arch : ranked) {
    for (const Path path : {Path::wgmma, Path::mma}) {
      if (only.value_or(arch) != arch || why_unsupported(arithmetic, {arch, path})) continue;
      const TensorCore core = tensor_core_of(arithmetic, {arch, path});
      auto kind = std::ranges::find(kinds, core, &TensorCoreKind::core);
      if (kind == kinds.end()) kind = kinds.insert(kind, {core, {arch, path}, {}});
      if (std::ranges::count(kind->architectures, arch) == 0) kind->architectures.push_back(arch);
    }
  }
  return kinds;
}

}  // namespace ulpbench
