// An arithmetic in words.
#include <fmt/format.h>

#include "judge/audit/arithmetic/arithmetic.hpp"

namespace ulpbench::audit {
namespace {

std::string_view words_for(Reduction reduction) {
  switch (reduction) {
    case Reduction::forward: return "in turn";
    case Reduction::backward: return "from last to first";
    case Reduction::neighbours: return "as a tree of neighbours";
    case Reduction::halves: return "as a tree of halves";
  }
  return {};
}

std::string describe_level(const Level& level) {
  if (level.kind == Level::Kind::remainder_first) return fmt::format("tiles of {}, the remainder first", level.length);
  if (level.kind == Level::Kind::pairwise) {
    return fmt::format("halved as in NumPy down to pieces of at most {}, each in {} lanes, added pairwise in {}",
                       level.length, level.lanes, name_of(level.total));
  }
  std::string text = level.kind == Level::Kind::parts
                         ? fmt::format("parts of {}", level.length)
                         : fmt::format("{} lanes that take {} at a time", level.lanes, level.length);
  if (level.rounded) text += fmt::format(", each rounded to {}", name_of(*level.rounded));
  return fmt::format("{}, added {} in {}", text, words_for(level.reduction), name_of(level.total));
}

std::string describe_running_sum(const Arithmetic& arithmetic) {
  const GemmArithmetic& products = arithmetic.products;
  if (arithmetic.exact) return "an exact sum";
  if (!form_of(arithmetic.operation).multiplies()) {
    return fmt::format("{} terms added in {}", name_of(products.a.format), name_of(products.accumulator));
  }
  if (products.multiplier != Multiplier::tensor_core) return describe(products);
  return fmt::format("{}, {} products at a time as on {}{}", describe(products), arithmetic.products_per_instruction(),
                     name_of(arithmetic.arch), arithmetic.core().fp8_on_fp16_unit ? " through mma.sync" : "");
}

}  // namespace

std::string describe(const Arithmetic& arithmetic) {
  std::string text = describe_running_sum(arithmetic);
  std::string_view lead = "; ";
  for (const Level& level : arithmetic.levels) {
    text.append(lead).append(describe_level(level));
    if (level.kind != Level::Kind::remainder_first) lead = "; within each, ";
  }
  const Rounding rounding = arithmetic.result.rounding;
  return fmt::format("{}; result {} to {}{}", text, rounding == Rounding::toward_zero ? "truncated" : "rounded",
                     name_of(arithmetic.result.format), rounding == Rounding::nearest_away ? " (ties away)" : "");
}

}  // namespace ulpbench::audit
