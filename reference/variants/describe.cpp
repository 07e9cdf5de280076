#include <string>

#include "ulpbench/variants.hpp"

namespace ulpbench {
namespace {

/// Such as "scaled per 1x128 by absmax, ". A block is written as in the product: B's has K first.
std::string describe(const Scaling& scaling, Operand which) {
  if (scaling.rule == ScaleRule::none) return {};
  const std::string lines = scaling.lines != kWhole ? std::to_string(scaling.lines) : which == Operand::a ? "M" : "N";
  const std::string terms = scaling.terms != kWhole ? std::to_string(scaling.terms) : "K";
  const std::string block = scaling.lines == 1 && scaling.terms == kWhole ? "line"
                            : which == Operand::a                         ? lines + "x" + terms
                                                                          : terms + "x" + lines;
  return "scaled per " + block + (scaling.rule == ScaleRule::power_of_two ? " by a power of two" : " by absmax") +
         (scaling.format == Format::fp32 ? "" : " in " + std::string(name_of(scaling.format))) +
         (scaling.rule == ScaleRule::two_level ? " and per tensor, " : ", ");
}

std::string describe(const GemmArithmetic& arithmetic, Operand which) {
  const Conversion& conversion = arithmetic.of(which);
  const std::string format(name_of(conversion.format));
  const std::string scaling = describe(conversion.scaling, which);
  if (arithmetic.decomposition == Decomposition::high_low) return scaling + "split into two " + format + " parts";
  if (conversion.rounding == Rounding::toward_zero) return scaling + "truncated to " + format;
  return scaling + "rounded to " + format + (conversion.rounding == Rounding::nearest_away ? " (ties away)" : "");
}

std::string describe_operands(const GemmArithmetic& arithmetic) {
  const std::string a = describe(arithmetic, Operand::a);
  const std::string b = describe(arithmetic, Operand::b);
  const Format format = arithmetic.a.format;
  if (a == b && !arithmetic.has_scales() && (format == Format::fp32 || format == Format::fp64)) {
    return std::string(name_of(format)) + " operands";
  }
  if (arithmetic.quantises_only_b()) return "A in bf16 or fp16; B " + b + ", decoded to A's type";
  if (arithmetic.a.is_decoded() && arithmetic.a == arithmetic.b)
    return "operands " + a + ", decoded to " + std::string(name_of(arithmetic.a.multiplied()));
  return (a == b ? "operands " + a : "A " + a + "; B " + b) +
         (arithmetic.decomposition == Decomposition::high_low ? ", three products" : "");
}

std::string describe_accumulation(const GemmArithmetic& arithmetic) {
  const std::string format(name_of(arithmetic.accumulator));
  if (arithmetic.multiplier == Multiplier::fused) return "fused multiply-adds in " + format;
  if (arithmetic.multiplier == Multiplier::separate) return "products rounded, then added in " + format;
  if (arithmetic.multiplier == Multiplier::integer) return "tensor cores, int32 accumulator";
  if (arithmetic.chain_length == 0) return "tensor cores, " + format + " accumulator";
  return "tensor cores, sums moved to fp32 every " + std::to_string(arithmetic.chain_length) + " of K";
}

}  // namespace

std::string describe(const GemmArithmetic& arithmetic) {
  if (arithmetic.moduli > 0) {
    return "rows and columns rounded to integers; " + std::to_string(arithmetic.moduli) +
           " int8 products give their exact product";
  }
  if (arithmetic.multiplier == Multiplier::exact)
    return describe_operands(arithmetic) + "; the true product, rounded once";
  return describe_operands(arithmetic) + "; " + describe_accumulation(arithmetic);
}

std::string describe(const Variant& variant) {
  std::string text = std::visit([](const auto& arithmetic) { return describe(arithmetic); }, variant.arithmetic);
  if (!variant.peer) return variant.emulated ? "emulated: " + text : text;
  if (variant.emulated) return "cuBLAS: fp64 emulated in fixed point, on the int8 tensor cores";
  return (variant.operation() == Operation::gemm ? "cuBLAS: " : "CUB: ") + text;
}

}  // namespace ulpbench
