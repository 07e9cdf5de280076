#include "judge/explain/report/causes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "judge/explain/arithmetic/special_values.hpp"
#include "judge/explain/report/advice.hpp"
#include "judge/explain/report/phrases.hpp"
#include "judge/explain/thresholds.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::explain {
namespace {

/// An accumulator of fp32 or better is not listed beside a cause that has this many times its squared error.
constexpr double kNegligible = 100;
constexpr std::int64_t kMaxPairwiseTerms = 1 << 20;

/// Nothing for a conversion that is as fine as fp32.
std::optional<Tag> tag_of(Conversion conversion, const Casts& casts) {
  const Format format = conversion.format;
  if (casts.fixed_point) return Tag::fixed_point_operands;
  if (format == Format::e2m1 || (is_integer(format) && conversion.scaling.terms != kWhole))
    return Tag::block_quantised_operands;
  if (is_integer(format)) return Tag::fixed_point_operands;
  if (casts.is_split()) return format == Format::bf16 ? std::optional(Tag::bf16x3) : std::nullopt;
  if (!is_coarser(format, Format::fp32)) return std::nullopt;
  if (conversion == Conversion{Format::tf32, Rounding::toward_zero}) return Tag::tf32_truncated;
  if (is_fp8(format)) return format == Format::e4m3 ? Tag::e4m3_operands : Tag::e5m2_operands;
  return format == Format::bf16 ? Tag::bf16_operands : Tag::tf32_or_fp16_operands;
}

Tag output_tag(Format narrow) {
  if (is_fp8(narrow)) return narrow == Format::e4m3 ? Tag::e4m3_output : Tag::e5m2_output;
  return narrow == Format::bf16 ? Tag::bf16_output : Tag::fp16_output;
}

/// Whether the value has lost two bits or more to the format's subnormal range.
bool is_tiny(double value, Format format) { return exponent_of(value) < traits_of(format).min_exponent - 1; }

/// Whether most of a conversion's error comes from values too small for its format.
bool underflows(const LineSet& lines, const LineSet& cast, Format format) {
  double balance = 0;
  for (std::size_t at = 0; at < lines.values.size() && &lines != &cast; ++at) {
    const double error = (cast.values[at] - lines.values[at]) * (cast.values[at] - lines.values[at]);
    if (std::isfinite(error)) balance += is_tiny(lines.values[at], format) ? error : -error;
  }
  return balance > 0;
}

/// Whether the result is correctly rounded where a pairwise sum in fp32 would not be, which shows a wider accumulator.
bool beats_fp32(const ElementSample& sample, const Fit& fit) {
  if (fit.hypothesis.epilogue.narrowest() != Format::fp32 || fit.hypothesis.casts != Casts{}) return false;
  if (std::ranges::any_of(fit.residuals, [](const Residual& residual) { return residual.distance > 0; })) return false;
  if (sample.lines.k * kHandfulOfElements > kMaxPairwiseTerms) return false;
  std::vector<double> terms(sample.lines.k);
  std::set<double> missed;
  for (const SampledElement& element : sample.elements) {
    terms_of(sample.lines, element, 0, terms);
    for (std::size_t step = 1; step < terms.size(); step *= 2) {
      for (std::size_t k = 0; k + step < terms.size(); k += 2 * step)
        terms[k] = static_cast<float>(terms[k] + terms[k + step]);
    }
    if (target_of(element, fit.hypothesis.epilogue, *sample.observed).distance(terms[0]) > 0)
      missed.insert(element.value);
    if (std::ssize(missed) > kHandfulOfElements) return true;
  }
  return false;
}

class CauseList {
 public:
  CauseList(const ElementSample& sample, const Fit& fit, const ReplayCheck& proof)
      : sample_(sample),
        formula_(sample.formula()),
        fit_(fit),
        hypothesis_(fit.hypothesis),
        proof_(proof),
        shares_(sample, fit) {}

  std::vector<Cause> ranked() {
    add_overflow();
    add_underflow();
    for (const Cause& cause : causes_of(hypothesis_.casts, *sample_.observed))
      weighted_.emplace_back(shares_.casts, cause);
    add_output();
    add_accumulator();
    std::ranges::stable_sort(weighted_, std::greater(), &Weighted::first);
    std::vector<Cause> causes;
    for (const auto& [share, cause] : weighted_) {
      if (causes.size() < kMostCauses && std::ranges::count(causes, cause.tag, &Cause::tag) == 0)
        causes.push_back(cause);
    }
    return causes;
  }

 private:
  using Weighted = std::pair<double, Cause>;

  Cause& add(double share, Tag tag, std::string detail) {
    return weighted_.emplace_back(share, cause_for(*sample_.observed, tag, std::move(detail))).second;
  }

  void add_overflow() {
    const Epilogue& epilogue = hypothesis_.epilogue;
    if (std::isinf(round_to(formula_.k, epilogue.count))) {
      add(INFINITY, Tag::overflow,
          fmt::format("the number of terms, {}, is an infinity in {}, and dividing by it gives 0 or NaN", formula_.k,
                      name_of(epilogue.count)))
          .advice = "Divide in fp32, and round the mean afterwards.";
    }
    if (shares_.lost_infinities > 0) {
      add(INFINITY, Tag::overflow,
          "an infinite operand gives NaN where the true answer is an infinity, as when a split into parts takes inf - "
          "inf")
          .advice = "Keep infinities, such as a mask's, out of the operands, or multiply without a split.";
    }
    if (shares_.overflows == 0) return;
    const bool in_casts = shares_.overflows_in_casts > 0;
    const Format format = in_casts ? range_of_operands(hypothesis_) : range_of_sums(hypothesis_);
    add(INFINITY, Tag::overflow,
        fmt::format("{} pass {:g}, the largest {} number, and give infinities or NaN", in_casts ? "operands" : "sums",
                    largest_finite(format), name_of(format)));
  }

  void add_underflow() {
    const auto add_one = [&](double share, std::string_view what, Format format) {
      add(share, Tag::underflow,
          fmt::format("{} below {:.3g}, the smallest normal {} number, lose digits or become zero", what,
                      smallest_normal(format), name_of(format)));
    };
    if (const std::optional<Format> format = format_that_flushes(sample_, fit_)) add_one(INFINITY, "values", *format);
    if (2 * shares_.output_underflow > shares_.output)
      add_one(shares_.output, "results", hypothesis_.epilogue.narrowest());
    const Casts& casts = hypothesis_.casts;
    if (casts.has_scales() || casts.fixed_point) return;
    if (underflows(*sample_.lines.a, *fit_.terms->lines.a, casts.a.format))
      add_one(shares_.casts, "operands", casts.a.format);
    if (underflows(*sample_.lines.b, *fit_.terms->lines.b, casts.b.format))
      add_one(shares_.casts, "operands", casts.b.format);
  }

  void add_output() {
    const Epilogue& epilogue = hypothesis_.epilogue;
    const Format format = epilogue.narrowest();
    if (!is_coarser(format, Format::fp32)) return;
    const Format stored = format_of(sample_.observed->input.values.dtype());
    // A double rounding is ranked first, since the user does not expect it.
    if (epilogue.late && epilogue.late != epilogue.output.format) {
      add(std::numeric_limits<double>::max(), Tag::double_rounding, text_of(epilogue, formula_));
    } else if (format != stored && (is_fp8(format) || is_coarser(stored, Format::fp32))) {
      add(std::numeric_limits<double>::max(), Tag::double_rounding,
          fmt::format("the result is rounded to {} before it is stored in {}", name_of(format), name_of(stored)));
      if (is_fp8(format)) return;
    }
    // If the accumulator has the result's format, the accumulator's cause already covers this rounding.
    if (format == format_of(hypothesis_.precision)) return;
    const Epilogue named = epilogue.late && epilogue.late != format ? Epilogue{epilogue.output} : epilogue;
    Cause cause = cause_for(*sample_.observed, output_tag(format), text_of(named, formula_), epilogue.output);
    // Rounding to the type that the user chose for the result needs no cure.
    if (epilogue.output == Conversion{stored} && format == stored) cause.advice.clear();
    weighted_.emplace_back(shares_.output, std::move(cause));
  }

  std::string accumulator_detail() const {
    const SumPrecision precision = hypothesis_.precision;
    if (shares_.accumulator == 0 && !is_coarse(precision))
      return fmt::format("the digits given are those of {} arithmetic or better", name_of(precision));
    if (precision == SumPrecision::fp8) return "the fp8 tensor cores keep only 14 bits of the running sum";
    if (is_coarse(precision)) return fmt::format("partial sums are rounded to {}", name_of(precision));
    if (hypothesis_.long_chain && proof_.matches.empty())
      return fmt::format("a running sum of more than {} terms is rounded to fp32 at each addition", kLongestChain);
    const bool hidden_casts = hypothesis_.casts != Casts{} && causes_of(hypothesis_.casts, *sample_.observed).empty();
    return fmt::format("each addition is rounded to {}{}", name_of(precision),
                       hidden_casts ? "; " + text_of(hypothesis_.casts, formula_) : "");
  }

  void add_accumulator() {
    const bool coarse = is_coarse(hypothesis_.precision);
    const double share = shares_.accumulator + (is_16_bits(hypothesis_.precision) ? shares_.output : 0);
    if (!coarse && !weighted_.empty() && share <= std::ranges::max(weighted_, {}, &Weighted::first).first / kNegligible)
      return;
    if (beats_fp32(sample_, fit_)) {
      add(share, Tag::fp64_accumulator,
          "the result is correctly rounded, which takes fp64, compensation or exact arithmetic");
      return;
    }
    const bool order_first = formula_.operation == Operation::affine && !coarse;
    if (order_first) add_order(share);
    add(share, tag_of(hypothesis_.precision), accumulator_detail());
    if (!order_first) add_order(share);
  }

  /// Adds what all matching replays agree on about the order, but only if a replay fits better than an unknown order.
  void add_order(double share) {
    if (proof_.matches.empty() || !hypothesis_.replay) return;
    const auto all = [&](const auto& test) { return std::ranges::all_of(proof_.matches, test); };
    if (all([](const Replay& replay) { return replay.sequential; })) {
      add(share, Tag::sequential_order, "the terms are added one after another, in index order");
    }
    if (all([](const Replay& replay) { return replay.fused == true; })) {
      add(share, Tag::fused_multiply_add, "products are fused into their additions, with one rounding for both");
    } else if (all([](const Replay& replay) { return replay.fused == false; })) {
      add(share, Tag::separate_multiply_add, "each product is rounded before it is added");
    }
  }

  const ElementSample& sample_;
  const Formula& formula_;
  const Fit& fit_;
  const Hypothesis& hypothesis_;
  const ReplayCheck& proof_;
  Shares shares_;
  std::vector<Weighted> weighted_;
};

}  // namespace

Shares::Shares(const ElementSample& sample, const Fit& fit) {
  const Sums truth = true_sums(sample, fit);
  const Format format = fit.hypothesis.epilogue.narrowest();
  for (std::size_t at = 0; at < sample.size(); ++at) {
    const SampledElement& element = sample.elements[at];
    const Residual& residual = fit.residuals[at];
    if (!std::isfinite(element.value) && std::isfinite(truth[at] + element.bias)) {
      ++overflows;
      overflows_in_casts += std::isfinite(residual.predicted) ? 0 : 1;
    }
    lost_infinities += std::isnan(element.value) && std::isinf(element.result_of(truth[at])) ? 1 : 0;
    if (!std::isfinite(element.value + residual.predicted + truth[at] + residual.distance)) continue;
    const auto predicted = static_cast<double>(element.result_of(residual.predicted));
    const double rounding = std::pow(round_to(predicted, format) - predicted, 2);
    casts += std::pow(static_cast<double>(residual.predicted - truth[at]) * element.scale, 2);
    const bool is_cut_unknown =
        fit.hypothesis.casts.fixed_point && fit.hypothesis.casts.fixed_point->cut == Cut::unknown;
    (is_cut_unknown ? casts : accumulator) += std::pow(residual.distance * element.scale, 2);
    if (!std::isfinite(rounding)) continue;
    output += rounding;
    if (is_tiny(predicted, format)) output_underflow += rounding;
  }
}

std::vector<Cause> arithmetic_causes(const ElementSample& sample, const Fit& fit, const ReplayCheck& proof) {
  return CauseList(sample, fit, proof).ranked();
}

std::vector<Cause> causes_of(const Casts& casts, const Observed& observed) {
  const bool a_is_coarser = unit_roundoff(casts.a) >= unit_roundoff(casts.b);
  const Formula& formula = observed.formula;
  const std::optional<Format> decoded = formula.decoded_format();
  const Conversion& codes = formula.a.block_scales ? casts.a : casts.b;
  const Conversion& other = formula.a.block_scales ? casts.b : casts.a;
  if (decoded && formula.has_block_scales() && casts.only_converts() && (other == kAsStored || other == codes) &&
      codes == Conversion{*decoded}) {
    return {{*decoded == Format::bf16 ? Tag::bf16_operands : Tag::tf32_or_fp16_operands,
             fmt::format("each code of {} times its scale is rounded to {}", formula.a.block_scales ? "A" : "B",
                         name_of(*decoded)),
             "This is usual. For more digits, multiply by the codes, and apply each scale to its block's sum."}};
  }
  std::vector<Cause> causes;
  for (const Conversion conversion : {a_is_coarser ? casts.a : casts.b, a_is_coarser ? casts.b : casts.a}) {
    const std::optional<Tag> tag = tag_of(conversion, casts);
    if (tag && std::ranges::count(causes, *tag, &Cause::tag) == 0)
      causes.push_back(cause_for(observed, *tag, text_of(casts, formula), conversion));
  }
  const bool has_blocks = casts.a.scaling.terms != kWhole || casts.b.scaling.terms != kWhole;
  if (has_blocks && std::ranges::count(causes, Tag::block_quantised_operands, &Cause::tag) == 0)
    causes.push_back({Tag::block_quantised_operands, "the scales change along K", ""});
  return causes;
}

}  // namespace ulpbench::explain
