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

std::string_view extent_of_scale(const Conversion& operand) {
  return operand.scaling.lines == kWhole ? "as a whole" : "by line";
}

std::string text_of(const FixedPoint& fixed, const Casts& casts) {
  if (!casts.changes(Operand::a)) return fmt::format("B is scaled by line and rounded to int{}", fixed.bits + 1);
  if (casts.has_scales()) {
    return fmt::format("A is scaled {} and B {}, and both are rounded to int{}", extent_of_scale(casts.a),
                       extent_of_scale(casts.b), fixed.bits + 1);
  }
  const std::string_view verb = fixed.cut == Cut::nearest ? "rounded" : fixed.cut == Cut::down ? "rounded down" : "cut";
  return fmt::format(
      "A and B are {} to integers of {}{} bits and a sign, under one scale for each row of A and column of B", verb,
      fixed.cut == Cut::unknown ? "about " : "", fixed.bits);
}

}  // namespace

std::string text_of(const Casts& casts, const Formula& formula) {
  if (!formula.has_b()) return "the terms are " + text_of(casts.a);
  if (casts.fixed_point) return text_of(*casts.fixed_point, casts);
  if (casts.a.scaling.terms != kWhole) {
    return fmt::format("each {}x{} of A and {}x{} of B is scaled to fill the range of {} and rounded",
                       casts.a.scaling.lines, casts.a.scaling.terms, casts.b.scaling.terms, casts.b.scaling.lines,
                       name_of(casts.a.format));
  }
  if (casts.is_split())
    return fmt::format("A and B are each split into two {} parts, for three products", name_of(casts.a.format));
  if (casts.has_absmax_scales()) {
    const auto fate = [](const Conversion& conversion) {
      return fmt::format("scaled {} to fill the range of {} and rounded", extent_of_scale(conversion),
                         name_of(conversion.format));
    };
    return fmt::format("A is {}, and B is {}", fate(casts.a), fate(casts.b));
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
