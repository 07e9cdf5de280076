// Faults in decoding an operand that is given as narrow codes with their scales.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "judge/explain/faults/suspicion.hpp"
#include "judge/explain/report/advice.hpp"
#include "judge/explain/thresholds.hpp"
#include "judge/verdict/statistics.hpp"

namespace ulpbench::explain {
namespace {

class CodeSearch {
 public:
  CodeSearch(const ElementSample& sample, Operand which)
      : sample_(sample),
        formula_(sample.formula()),
        is_a_(which == Operand::a),
        name_(is_a_ ? "A" : "B"),
        view_(is_a_ ? formula_.a : formula_.b) {}

  void add_suspicions(Suspicions& suspicions) const {
    const bool integers = !is_float(view_.values->dtype());
    const bool is_int4 = integers && view_.range.largest <= largest_finite(Format::int4) + 1;
    if (is_int4 || view_.range.fits(Format::e2m1)) suspect_exchanged_halves(suspicions);
    if (!integers) return;
    suspect_zero_point(suspicions);
    if (!is_int4 && view_.values->dtype() != DType::int8) return;
    const double half = is_int4 ? 8 : 128;
    add(fmt::format("the negative codes of {} are read as unsigned, {} too large", name_, 2 * half),
        recoded([&](double code) { return code < 0 ? code + 2 * half : code; }), suspicions);
    add(fmt::format(
            "the codes of {} have their top bit flipped, as when two's complement is mixed up with a zero point of {}",
            name_, half),
        recoded([&](double code) { return code < 0 ? code + half : code - half; }), suspicions);
  }

 private:
  /// The sample with each code of the operand changed, under the same scale.
  template <class Change>
  ElementSample recoded(const Change& change) const {
    ElementSample changed = sample_;
    std::shared_ptr<const LineSet>& lines = is_a_ ? changed.lines.a : changed.lines.b;
    LineSet set = *lines;
    const std::int64_t k = formula_.k;
    const std::int64_t segment = formula_.scale_segment();
    const std::int64_t segments = (k + segment - 1) / segment;
    for (std::int64_t at = 0; at < std::ssize(set.values); ++at) {
      const double scale = set.scales.empty() ? 1 : set.scales[at / k * segments + at % k / segment];
      if (scale != 0) set.values[at] = change(std::round(set.values[at] / scale)) * scale;
    }
    lines = std::make_shared<LineSet>(std::move(set));
    return changed;
  }

  void add(std::string detail, ElementSample changed, Suspicions& suspicions) const {
    suspicions.push_back({{cause_for(*sample_.observed, Tag::zero_point, std::move(detail))},
                          std::move(changed),
                          kNaturalFactorBits,
                          true});
  }

  /// The shift is the slope of the errors on the sums that codes of 1 would give.
  void suspect_zero_point(Suspicions& suspicions) const {
    const Sums sums = rough_sums(sample_, sample_.lines);
    const Sums of_ones = rough_sums(sample_, recoded([](double) { return 1.0; }).lines);
    SlopeFit errors;
    for (std::size_t at = 0; at < sums.size(); ++at)
      errors.add(of_ones[at], sample_.elements[at].implied_sum() - sums[at]);
    const double shift = std::round(static_cast<double>(errors.slope()));
    if (!std::isnormal(shift)) return;
    add(fmt::format("the zero point of {} is wrong: each code counts as {:g} {} than it is", name_, std::abs(shift),
                    shift > 0 ? "more" : "less"),
        recoded([&](double code) { return code + shift; }), suspicions);
  }

  void suspect_exchanged_halves(Suspicions& suspicions) const {
    const LineReader reader = [](std::int64_t, std::int64_t, std::span<std::int64_t> offsets) {
      for (std::size_t k = 0; k + 1 < offsets.size(); k += 2) std::swap(offsets[k], offsets[k + 1]);
    };
    Cause cause = cause_for(*sample_.observed, Tag::misaligned_terms,
                            fmt::format("the two halves of each byte of {} are exchanged", name_));
    cause.advice = "Check the order of the codes in a byte: the earlier one is the low half.";
    suspicions.push_back(
        {{std::move(cause)},
         draw(*sample_.observed, indices_of(sample_), is_a_ ? Wiring{.a = reader} : Wiring{.b = reader}),
         kNaturalFactorBits,
         true});
  }

  const ElementSample& sample_;
  const Formula& formula_;
  bool is_a_;
  std::string_view name_;
  const OperandView& view_;
};

}  // namespace

void suspect_codes(const ElementSample& sample, Suspicions& suspicions) {
  for (const Operand which : {Operand::b, Operand::a}) {
    const OperandView& view = which == Operand::a ? sample.formula().a : sample.formula().b;
    if (view.block_scales || view.line_scales != nullptr) CodeSearch(sample, which).add_suspicions(suspicions);
  }
}

}  // namespace ulpbench::explain
