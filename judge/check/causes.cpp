#include "judge/check/causes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "judge/check/row_factors.hpp"
#include "judge/verdict/location.hpp"
#include "judge/verdict/wording.hpp"

namespace ulpbench::check {
namespace {

/// Two errors are alike if neither is more than this many times the other.
constexpr double kAlike = 4;

std::int64_t place_in_whole(const Output& truth, std::int64_t place) {
  const std::int64_t columns = truth.values.shape().back();
  return truth.excerpt->rows[place / columns] * columns + place % columns;
}

std::string index_in(const Output& truth, std::int64_t place) {
  return truth.excerpt ? index_of(truth.excerpt->whole, place_in_whole(truth, place))
                       : index_of(truth.values.shape(), place);
}

std::string example(const Wording& wording, std::int64_t element) {
  return fmt::format("element {} is {:.6g} for {:.6g}", index_in(wording.truth, element), wording.result.at(element),
                     wording.truth.values.at(element));
}

/// The function's run in fp32 tells an overflow of a narrow type from the other sources of infinities and NaN.
std::string advice_on_not_finite(const Wording& wording) {
  const Output* in_fp32 = wording.experiments.function_in_fp32(wording.truth);
  if (in_fp32 == nullptr) return "Look for an overflow, and for inf - inf or 0/0, as in a masked block.";
  const auto is_finite = [&](std::int64_t i) { return std::isfinite(in_fp32->values.at(i)); };
  return std::ranges::all_of(wording.target.not_finite, is_finite)
             ? "On the same arguments in fp32 these are finite. Keep large and tiny intermediate values in fp32."
             : "It happens in fp32 too. Look for inf - inf or 0/0, as in a masked block, and an exponential that "
               "overflows.";
}

/// For an error with no pattern. Its size may be that of a narrower format, or rule out every one.
std::string advice_on_large_error(const Wording& wording, const Errors& errors, const Sizes& sizes, Format working) {
  const double relative = errors.norm() / wording.target.norm;
  const double in_tf32 = relative / roundoff_of(Format::tf32);
  if (!Precision{working}.is_narrow() && in_tf32 >= 1 / kAlike && in_tf32 <= kAlike) {
    return R"(That is the size of tf32's or fp16's rounding. tl.dot uses tf32 unless told otherwise. If that is )"
           R"(meant, pass expect="tf32".)";
  }
  if (relative > kAlike * roundoff_of(Format::e4m3) && sizes.whole.value > kAlike * sizes.whole.limit) {
    return "Compare the function's intermediate values with the reference's.";
  }
  return "If the function means to use a narrower format inside, name it with expect=. If not, compare its "
         "intermediate values with the reference's.";
}

}  // namespace

std::string location_in(const Output& truth, const Places& places) {
  if (!truth.excerpt) return location_of(truth.values.shape(), places);
  Places wrong = places, known(truth.values.size());
  for (std::int64_t& place : wrong) place = place_in_whole(truth, place);
  for (std::int64_t place = 0; place < std::ssize(known); ++place) known[place] = place_in_whole(truth, place);
  return location_of(truth.excerpt->whole, wrong, known);
}

void add_fault(OutputJudgement& judgement, Cause cause, const std::string& where) {
  judgement.verdict = Verdict::fault;
  // A bias affects the whole output, even if only some rows are over their limits.
  if (judgement.where.empty()) judgement.where = cause.tag == Tag::bias ? "the whole" : where;
  judgement.causes.push_back(std::move(cause));
}

void give_up(OutputJudgement& judgement, Cause cause) {
  if (judgement.verdict == Verdict::fault) return;
  judgement.verdict = Verdict::inconclusive;
  judgement.causes.push_back(std::move(cause));
}

void add_special_values(const Wording& wording, OutputJudgement& judgement) {
  const Target& target = wording.target;
  if (const Places& elements = target.not_finite; !elements.empty()) {
    add_fault(judgement,
              {Tag::not_finite,
               fmt::format("infinite or NaN in {} where the true answer is a number; {}",
                           counted(std::ssize(elements), "element"), example(wording, elements[0])),
               advice_on_not_finite(wording)},
              location_in(wording.truth, elements));
  }
  if (const Places& elements = target.wrong_specials; !elements.empty()) {
    add_fault(judgement,
              {Tag::lost_special_value,
               fmt::format("the result does not follow the true answer in {} where that is infinite, NaN or out of "
                           "range; {}",
                           counted(std::ssize(elements), "element"), example(wording, elements[0])),
               "Check the mask. A maximum or a comparison may also drop a NaN."},
              location_in(wording.truth, elements));
  }
  if (target.true_nans == wording.truth.values.size()) {
    give_up(judgement, {Tag::nothing_compared, "the reference gives only NaN",
                        "Choose arguments on which the reference gives numbers."});
  } else if (target.undefined > 0) {
    judgement.evidence.push_back(
        fmt::format("In {} the reference gives NaN, as for a row that is masked whole. The result's zero or infinity "
                    "is accepted there.",
                    counted(target.undefined, "element")));
  }
}

void add_measurements(const Wording& wording, const Noise& noise, const Sizes& sizes, const Bias& bias,
                      const Allowance& allowance, OutputJudgement& judgement) {
  judgement.whole = sizes.whole;
  judgement.worst_row = sizes.worst_row;
  judgement.worst_element = sizes.worst_element;
  if (const double norm = wording.target.norm; norm > 0) {
    judgement.honest_rel_error = noise.whole / norm;
    judgement.measurements.push_back(
        fmt::format("Honest rounding gives a relative error of {:.2g} on these arguments. Rounding the result to {} "
                    "alone gives {:.2g}.",
                    noise.whole / norm, name_of(allowance.stored), noise.rounding / norm));
  }
  const auto against_limit = [](const Ratio& ratio) {
    return fmt::format("{:.3g} (limit {:.3g})", ratio.value, ratio.limit);
  };
  judgement.measurements.push_back(fmt::format(
      "In units of honest rounding, the error is {} as a whole, {} in the worst row, from {}, and {} in the worst "
      "element, {}. The bias is {:.2g} (limit {:.2g}).",
      against_limit(sizes.whole), against_limit(sizes.worst_row), index_in(wording.truth, sizes.worst_row_start),
      against_limit(sizes.worst_element), index_in(wording.truth, sizes.worst_element_at), bias.value, bias.limit));
}

Cause cause_of(const Wording& wording, const Errors& errors, const Sizes& sizes, double allowed,
               const Allowance& allowance) {
  const Target& target = wording.target;
  const std::string worst = example(wording, sizes.worst_element_at);
  const auto is_zero = [&](std::int64_t i) { return wording.result.at(i) == 0; };
  if (!sizes.failing.empty() && std::ranges::all_of(sizes.failing, is_zero)) {
    return {
        Tag::zeros, "the wrong elements are all zero; " + worst,
        wording.truth.is_gradient() && std::ranges::all_of(std::views::iota(std::int64_t{0}, target.size()), is_zero)
            ? "The backward pass gives this argument no gradient. If it needs none, let only the others require one."
            : "They may never be written, or be flushed. Check the grid and the masks of the stores."};
  }
  const bool is_local =
      !sizes.failing.empty() && kAlike * std::ssize(sizes.failing) < target.compared_count &&
      kAlike * sizes.whole.value < std::max(sizes.worst_row.value, sizes.worst_element.value / kAlike);
  if (!sizes.whole.passes()) {
    if (!is_local && target.compared_count > 1 && errors.norm_without_factors(false) <= allowed) {
      return one_factor(errors.slope());
    }
    if (has_row_factors(target, errors) && errors.norm_without_factors(true) <= allowed) {
      return row_factors(target, errors, wording.experiments.baseline(), worst);
    }
  }
  if (is_local || sizes.whole.passes()) {
    return {Tag::local_error, "some elements are much further off than rounding takes them; " + worst,
            "Check how those elements differ from the others: a mask, or the last block along an axis."};
  }
  return {Tag::large_error,
          fmt::format("the error is {:.3g} times that of honest rounding; {}", sizes.whole.value, worst),
          advice_on_large_error(wording, errors, sizes, allowance.working)};
}

Cause systematic_cause(const Wording& wording, const Errors& errors, const Sizes& sizes) {
  const Target& target = wording.target;
  if (target.compared_count > 1 && 2 * errors.norm_without_factors(false) <= errors.norm()) {
    return one_factor(errors.slope());
  }
  const std::string worst = example(wording, sizes.worst_element_at);
  if (has_row_factors(target, errors)) return row_factors(target, errors, wording.experiments.baseline(), worst);
  return {Tag::systematic_error, "the function computes something slightly else than the reference; " + worst,
          "Check the formula, its constants and the terms of each sum. If it approximates on purpose, let the "
          "reference do so too."};
}

Cause one_factor(double bias) {
  return {Tag::bias,
          fmt::format("the result is too {} by {:.2g} of its size", bias < 0 ? "small" : "large", std::abs(bias)),
          "Check the constants, the count that a mean divides by, and casts that cut where they should round."};
}

Cause truncated_result(Format stored) {
  return {Tag::truncated_result, fmt::format("the result is the true answer cut toward zero to {}", name_of(stored)),
          "Round to nearest in the last cast. Shifting or masking the bits truncates."};
}

Cause narrow_type_fails(const Wording& wording, const Sizes& sizes, Format working) {
  return {
      Tag::narrow_type_fails,
      fmt::format("the function is right on the same arguments in fp32, so it forms something in too narrow a type, "
                  "or has other code for {}; {}",
                  name_of(working), example(wording, sizes.worst_element_at)),
      "Keep sums, squares, angles and exponents in fp32."};
}

Cause narrow_intermediates(Format working) {
  return {Tag::narrow_intermediates,
          fmt::format("the error is over the limits below, but it is even, and comes from rounding often to {}",
                      name_of(working)),
          "For less error, keep sums in fp32."};
}

}  // namespace ulpbench::check
