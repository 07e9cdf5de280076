#include "judge/explain/arithmetic/casts.hpp"

#include <algorithm>

#include "judge/explain/thresholds.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::explain {
namespace {

/// At least this many casts are tried, however long the lines are.
constexpr std::int64_t kFewestCasts = 6;
constexpr Conversion kCutBf16{Format::bf16, Rounding::toward_zero};

/// The usual recipe for fp8 and int8: an absmax scale for each line, or one for the whole operand.
constexpr Conversion absmax(Format format, int lines) {
  return {.format = format, .scaling = {.rule = ScaleRule::absmax, .lines = lines}};
}

template <class T>
void add_once(std::vector<T>& values, const T& value) {
  if (std::ranges::find(values, value) == values.end()) values.push_back(value);
}

/// Every conversion that a variant declares, and bf16 made by dropping the low half of an fp32.
std::vector<Conversion> known_conversions() {
  std::vector<Conversion> conversions = {kAsStored, kCutBf16};
  for (const Variant& variant : variants(Operation::gemm)) {
    if (!variant.gemm().has_weight_format())
      add_once(conversions, {variant.gemm().a.format, variant.gemm().a.rounding});
  }
  return conversions;
}

double penalty_of(Conversion conversion) {
  if (conversion == kAsStored) return 0;
  if (conversion.format == Format::fp32) return kThroughFp32Bits;
  return is_fp8(conversion.format) || conversion == kCutBf16 ? kRareCastBits : kCommonCastBits;
}

}  // namespace

bool Casts::changes(Operand which) const { return of(which) != kAsStored || fixed_point; }

bool Casts::has_rounded_scales() const {
  const auto rounds = [](const Conversion& operand) {
    const ScaleRule rule = operand.scaling.rule;
    return operand.is_scaled() && rule != ScaleRule::power_of_two && rule != ScaleRule::power_of_two_up;
  };
  return rounds(a) || rounds(b);
}

double Casts::penalty_bits() const {
  const auto is_quantised = [](Format format) { return is_integer(format) || format == Format::e2m1; };
  if (fixed_point || is_quantised(a.format) || is_quantised(b.format)) return kFixedPointBits;
  const double unlike = rounds_both_alike() ? 0 : std::min(penalty_of(a), penalty_of(b)) + kUnlikeCastBits;
  return std::max(penalty_of(a), penalty_of(b)) + unlike + (has_scales() ? kScalingBits : 0) +
         (is_split() ? kSplitBits : 0);
}

CastChoices::CastChoices(const ElementSample& sample)
    : formula_(sample.formula()),
      integral_(sample.observed->is_integral()),
      a_(range_of(sample.lines.a->values)),
      b_(range_of(sample.lines.b->values)) {}

Casts CastChoices::simplified(Casts casts) const {
  if (integral_) return {};
  if (casts.fixed_point || is_integer(casts.b.format)) return casts;
  const bool changes_a = !a_.fits(casts.a.format);
  const bool changes_b = !b_.fits(casts.b.format);
  if (!changes_a && !changes_b) return {};
  if (!casts.only_converts()) return casts;
  // Casting both alike is the cheaper thing to assume, even if it changes only one.
  if (!formula_.has_b()) return {casts.a, casts.a};
  return casts.a == casts.b ? casts : Casts{changes_a ? casts.a : kAsStored, changes_b ? casts.b : kAsStored};
}

Casts CastChoices::of(const GemmArithmetic& arithmetic) const {
  return simplified({arithmetic.a, arithmetic.b, arithmetic.decomposition});
}

std::vector<Casts> CastChoices::all() const {
  std::vector<Casts> choices = {{}};
  const auto add = [&](const Casts& casts) { add_once(choices, simplified(casts)); };
  if (!formula_.has_b()) {
    for (const Format format : {Format::fp32, Format::fp16, Format::bf16}) add({{format}, {format}});
    return choices;
  }
  for (const Variant& variant : variants(Operation::gemm)) {
    if (!variant.gemm().has_weight_format()) add(of(variant.gemm()));  // quantisers.cpp searches for those.
  }
  const std::vector<Conversion> conversions = known_conversions();
  for (const Conversion a : conversions) {
    for (const Conversion b : conversions) {
      if (a == b || (!a_.fits(a.format) && !b_.fits(b.format)) || (a == kAsStored && !a_.fits(b.format)) ||
          (b == kAsStored && !b_.fits(a.format)))
        add({a, b});
    }
  }
  if (!formula_.has_block_scales() && is_float(formula_.a.values->dtype())) {
    for (const int b_lines : {kWhole, 1}) {
      for (const int a_lines : {kWhole, 1}) {
        add({absmax(Format::e4m3, a_lines), absmax(Format::e4m3, b_lines)});
        add({absmax(Format::int8, a_lines), absmax(Format::int8, b_lines)});
      }
    }
    add({.b = absmax(Format::int8, 1)});
    for (const Format b : {Format::e4m3, Format::e5m2}) add({absmax(Format::e5m2, kWhole), absmax(b, kWhole)});
  }
  std::ranges::stable_sort(choices, {}, &Casts::penalty_bits);
  choices.resize(std::min(std::ssize(choices), std::max(kMaxCastTerms / (formula_.k + 1), kFewestCasts)));
  return choices;
}

}  // namespace ulpbench::explain
