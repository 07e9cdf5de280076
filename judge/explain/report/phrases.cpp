#include "judge/explain/report/phrases.hpp"

#include <fmt/format.h>

#include "judge/verdict/wording.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::explain {
namespace {

std::string text_of(Conversion conversion) {
  if (conversion == kAsStored) return "used as stored";
  if (conversion.rounding == Rounding::toward_zero) return fmt::format("truncated to {}", name_of(conversion.format));
  return fmt::format("rounded to {}{}", name_of(conversion.format),
                     conversion.rounding == Rounding::nearest_away ? " with ties away from zero" : "");
}

std::string extent_of_scale(const Scaling& scaling) {
  if (scaling.terms == kWhole) return scaling.lines == kWhole ? "as a whole" : "by line";
  return scaling.lines == 1 ? fmt::format("in blocks of {}", scaling.terms)
                            : fmt::format("in blocks of {}x{}", scaling.terms, scaling.lines);
}

std::string rule_of_scale(const Conversion& conversion) {
  const Scaling& scaling = conversion.scaling;
  const double top = scaling.top > 0 ? scaling.top : largest_finite(conversion.format);
  switch (scaling.rule) {
    case ScaleRule::power_of_two: return "the power of two that the MX standard gives";
    case ScaleRule::power_of_two_up: return fmt::format("absmax / {:g} rounded up to a power of two", top);
    case ScaleRule::two_level:
      return fmt::format("absmax / {:g} in {} under an fp32 scale of the whole", top, name_of(scaling.format));
    case ScaleRule::two_level_inverse:
      return fmt::format("absmax / {:g} in {} over a global scale in {}", top, name_of(scaling.format),
                         name_of(scaling.working));
    case ScaleRule::signed_absmax:
      return fmt::format("the signed absmax / {:g} in {}", -top - 1, name_of(scaling.format));
    case ScaleRule::min_max:
    case ScaleRule::offset_of_lowest:
    case ScaleRule::offset_of_middle:
      return fmt::format("(max - min) / {:g} in {} with {}", 2 * top + 1, name_of(scaling.format),
                         scaling.has_offset() ? "an offset" : "a zero point");
    default: return fmt::format("absmax / {:g} in {}", top, name_of(scaling.format));
  }
}

/// Such as "scaled in blocks of 32 by absmax / 127 in fp16 and rounded to int8".
std::string fate_of(const Conversion& conversion) {
  if (!conversion.is_scaled()) return text_of(conversion);
  const Format decoded = conversion.scaling.decoded;
  return fmt::format("scaled {} by {} and {}{}", extent_of_scale(conversion.scaling), rule_of_scale(conversion),
                     text_of(conversion),
                     decoded == Format::fp64 ? "" : fmt::format(", then decoded to {}", name_of(decoded)));
}

std::string text_of(const FixedPoint& fixed) {
  const std::string_view verb = fixed.cut == Cut::nearest ? "rounded" : fixed.cut == Cut::down ? "rounded down" : "cut";
  return fmt::format(
      "A and B are {} to integers of {}{} bits and a sign, under one scale for each row of A and column of B", verb,
      fixed.cut == Cut::unknown ? "about " : "", fixed.bits);
}

}  // namespace

std::string text_of(const Casts& casts, const Formula& formula) {
  if (!formula.has_b()) return "the terms are " + text_of(casts.a);
  if (casts.fixed_point) return text_of(*casts.fixed_point);
  if (casts.is_split())
    return fmt::format("A and B are each split into two {} parts, for three products", name_of(casts.a.format));
  if (casts.has_rounded_scales() || casts.knows_ties) {
    return casts.a == casts.b ? "A and B are " + fate_of(casts.a)
                              : fmt::format("A is {}, and B is {}", fate_of(casts.a), fate_of(casts.b));
  }
  if (casts.a != casts.b) return fmt::format("A is {} and B is {}", text_of(casts.a), text_of(casts.b));
  return fmt::format("A and B are {}{}", casts.has_scales() ? "scaled by line and " : "", text_of(casts.a));
}

std::string text_of(const Epilogue& epilogue, const Formula& formula) {
  const Options& options = formula.options;
  const bool activated = options.activation != Activation::none;
  std::vector<std::string> roundings;
  if (epilogue.early)
    roundings.push_back(fmt::format("rounded to {} before {}", name_of(*epilogue.early),
                                    options.mean ? "the division" : "the bias is added"));
  if (epilogue.late)
    roundings.push_back(
        fmt::format("rounded to {}{}", name_of(*epilogue.late), activated ? " before the activation" : " first"));
  if (!roundings.empty()) {
    if (is_coarser(epilogue.output.format, Format::fp32)) roundings.push_back(text_of(epilogue.output) + " at the end");
  } else {
    roundings.push_back(text_of(epilogue.output) + (activated                ? " after the activation"
                                                    : options.add != nullptr ? " after the bias is added"
                                                                             : ""));
  }
  std::string text = "the result is " + joined(roundings);
  if (epilogue.bias != Format::fp64) text += fmt::format("; the bias is rounded to {}", name_of(epilogue.bias));
  if (epilogue.count != Format::fp64)
    text += fmt::format("; the number of terms is rounded to {}", name_of(epilogue.count));
  return text;
}

std::string summary_of(const Hypothesis& hypothesis, const Formula& formula) {
  std::vector<std::string> parts;
  if (hypothesis.casts != Casts{}) parts.push_back(text_of(hypothesis.casts, formula));
  parts.push_back(fmt::format("the sum has {} precision", name_of(hypothesis.precision)));
  if (is_coarser(hypothesis.epilogue.narrowest(), Format::fp32)) parts.push_back(text_of(hypothesis.epilogue, formula));
  return joined(parts);
}

}  // namespace ulpbench::explain
