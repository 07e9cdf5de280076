#include "judge/explain/arithmetic/quantiser_choices.hpp"

#include <cmath>

#include "reference/numbers/format.hpp"

namespace ulpbench::explain {
namespace {

constexpr int kUsualBlocks[] = {kWhole, 16, 32, 64, 128, 256};

/// Each format with each rule that libraries use for it, under a scale for each line.
Conversions recipes_by_line(bool holds_bf16) {
  using enum ScaleRule;
  Conversions all;
  const auto add = [&](Format format, Scaling scaling) {
    scaling.division = Division::quotient;
    all.push_back({.format = format, .scaling = scaling});
  };
  for (const Format format : {Format::int8, Format::int4, Format::e4m3, Format::e5m2, Format::e2m1}) {
    const auto top = static_cast<float>(largest_finite(format));
    add(format, {.rule = absmax});
    add(format, {.rule = power_of_two, .format = Format::e8m0});
    add(format, {.rule = power_of_two_up, .format = Format::e8m0});
    if (format == Format::e2m1) {
      for (const ScaleRule rule : {two_level, absmax}) add(format, {.rule = rule, .format = Format::e4m3});
      // The MX rule after m is rounded to the codes' digits, which takes 7 up to 8.
      add(format, {.rule = power_of_two_up, .format = Format::e8m0, .top = std::nextafter(7.0F, 0.0F)});
    }
    if (!is_integer(format)) continue;
    for (const float beyond : {0.5F, 1.0F}) add(format, {.rule = absmax, .top = top + beyond});
    for (const ScaleRule rule : {signed_absmax, min_max, offset_of_lowest}) add(format, {.rule = rule});
  }
  // A rounding to bf16 moves int8's values by much of a code, so these are no details of the recipes above.
  for (const Division division : {Division::quotient, Division::narrow_quotient, Division::narrow_reciprocal,
                                  Division::narrow_shifted_quotient}) {
    if (division != Division::quotient && !holds_bf16) continue;
    for (Scaling scaling : {Scaling{.rule = absmax}, Scaling{.rule = absmax, .top = 127.5}, Scaling{.rule = min_max}}) {
      if (division == Division::narrow_shifted_quotient && scaling.rule != min_max) continue;
      scaling.format = Format::bf16;
      scaling.division = division;
      all.push_back({.format = Format::int8, .scaling = scaling});
    }
  }
  return all;
}

}  // namespace

Conversions outlines_for(const OperandView& view, std::int64_t k) {
  Conversions all = {
      kAsStored,      {Format::bf16}, {Format::fp16}, {Format::tf32}, {Format::tf32, Rounding::toward_zero},
      {Format::e4m3}, {Format::e5m2}};
  if (view.block_scales || !is_float(view.values->dtype()) || size_of(view.values->dtype()) == 1) return all;
  for (const Conversion& recipe : recipes_by_line(view.range.fits(Format::bf16))) {
    const auto add = [&](std::int64_t lines, std::int64_t terms) {
      Scaling& scaling = all.emplace_back(recipe).scaling;
      scaling.lines = static_cast<int>(lines);
      scaling.terms = static_cast<int>(terms);
    };
    for (const int terms : kUsualBlocks) {
      if (terms < k) add(1, terms);
    }
    // Of blocks that span lines, only the largest magnitude is known.
    if (recipe.scaling.rule == ScaleRule::signed_absmax || recipe.scaling.is_asymmetric()) continue;
    add(kWhole, kWhole);
    if (view.grid) add(view.grid->block_lines, view.grid->block_terms);
  }
  return all;
}

Conversions with_each_scale(const Conversion& conversion) {
  const Scaling& scaling = conversion.scaling;
  if (!conversion.is_scaled() || scaling.format == Format::e8m0) return {};
  const bool has_two_levels = scaling.rule == ScaleRule::two_level || scaling.rule == ScaleRule::two_level_inverse;
  Conversions all;
  for (const Format format : {Format::fp32, Format::fp16, Format::bf16, Format::e4m3}) {
    if (has_two_levels && format != scaling.format) continue;
    const auto add = [&](Division division, bool rounds_late = false) -> Scaling& {
      return all.emplace_back(conversion).scaling = {.rule = has_two_levels ? ScaleRule::two_level : scaling.rule,
                                                     .lines = scaling.lines,
                                                     .terms = scaling.terms,
                                                     .format = format,
                                                     .top = scaling.top,
                                                     .division = division,
                                                     .rounds_late = rounds_late,
                                                     .decoded = scaling.decoded};
    };
    for (const Division division : {Division::quotient, Division::reciprocal}) {
      add(division);
      if (format != Format::fp32) add(division, true);
      // Without its second scale, nvfp4 may still keep the blocks' scales normal.
      if (format == Format::e4m3 && !has_two_levels)
        add(division).min_absmax = static_cast<float>(largest_finite(conversion.format) * smallest_normal(format));
    }
    add(Division::inverse, format != Format::fp32);
    if (has_two_levels) {
      for (const Format working : {Format::fp32, Format::fp16, Format::bf16}) {
        Scaling& inverse = add(Division::quotient);
        inverse.rule = ScaleRule::two_level_inverse;
        inverse.working = working;
      }
    } else if (format == Format::fp16 || format == Format::bf16) {
      for (const Division division : {Division::narrow_quotient, Division::narrow_reciprocal}) add(division);
      if (scaling.rule == ScaleRule::min_max) add(Division::narrow_shifted_quotient);
    }
  }
  return all;
}

Conversions with_each_rounding(const Conversion& conversion) {
  if (!conversion.is_scaled()) return {};
  Conversions all;
  for (const Format decoded : {Format::fp64, Format::bf16, Format::fp16}) {
    for (const Rounding rounding : {Rounding::nearest_even, Rounding::nearest_away}) {
      Conversion next{conversion.format, rounding, conversion.scaling};
      next.scaling.decoded = decoded;
      if (!next.scaling.has_offset()) {
        all.push_back(next);
        continue;
      }
      // Which code the offset belongs to shows mostly in what is rounded before it is added.
      for (const ScaleRule rule : {ScaleRule::offset_of_lowest, ScaleRule::offset_of_middle}) {
        next.scaling.rule = rule;
        all.emplace_back(next).scaling.working = Format::fp32;
        if (decoded != Format::fp64) all.emplace_back(next).scaling.working = decoded;
      }
    }
  }
  return all;
}

Conversions with_fewer_roundings(const Conversion& conversion) {
  Conversions all = {conversion};
  const Scaling& scaling = conversion.scaling;
  if (scaling.format == Format::fp16 || scaling.format == Format::bf16) {
    Scaling& wide = all.emplace_back(conversion).scaling;
    wide.format = Format::fp32;
    wide.division = Division::quotient;
    wide.rounds_late = false;
  }
  return all;
}

}  // namespace ulpbench::explain
