#include "judge/audit/arithmetic/reading.hpp"

#include <fmt/format.h>

#include "judge/audit/arithmetic/conversions.hpp"
#include "judge/audit/arithmetic/guesses.hpp"
#include "judge/audit/arithmetic/proof.hpp"
#include "judge/audit/arithmetic/structure.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::audit {
namespace {

/// Finding the lanes within one part length takes two dozen calls, so only this many lengths get that.
constexpr std::size_t kMostSpansWithLanes = 3;

Levels joined(Levels outer, const Levels& inner) {
  outer.insert(outer.end(), inner.begin(), inner.end());
  return outer;
}

Conversion result_conversion(DType type, const Width& width) {
  Conversion conversion{format_of(type)};
  for (const Format narrower : {Format::fp32, Format::fp16, Format::bf16}) {
    if (is_coarser(narrower, format_of(type)) && width.fraction_bits == traits_of(narrower).fraction_bits) {
      conversion.format = narrower;
    }
  }
  // A result as wide as the accumulator is not rounded again: there the probe measured the last addition's rounding.
  if (is_coarser(conversion.format, Format::fp32))
    conversion.rounding = width.rounding.value_or(Rounding::nearest_even);
  return conversion;
}

/// Tries ever more complex orders, and probes only when the simpler ones have failed.
class Search {
 public:
  Search(Probe& probe, const Groundwork& groundwork, Proof& proof, Reading& reading)
      : k_(probe.extents().k),
        structure_(probe, groundwork.exponents,
                   groundwork.precision.accumulator.at_least < TermSizes::kPastFp32 ? TermSizes::kPastFp32
                                                                                    : TermSizes::kPastFp64),
        proof_(proof),
        reading_(reading) {}

  bool run(std::vector<Arithmetic> sums) {
    sums_ = std::move(sums);
    if (sums_.empty()) return false;
    if (in_one_piece() || as_numpy_sums()) return true;
    lengths_ = structure_.part_lengths();
    reading_.evidence.push_back(lengths_.empty() ? "The probes found no parts."
                                                 : fmt::format("Parts may be {} long.", fmt::join(lengths_, " or ")));
    if (in_parts(true) || in_read_lanes(k_) || in_nested_parts(true) || in_parts(false) || in_nested_parts(false)) {
      return true;
    }
    // Where the longest length is a multiple of the next, it is likely just the start of the last part.
    std::vector<std::int64_t> spans = lengths_;
    if (spans.size() > 1 && spans[0] % spans[1] == 0) std::swap(spans[0], spans[1]);
    spans.resize(std::min(spans.size(), kMostSpansWithLanes));
    if (std::ranges::any_of(spans, [&](std::int64_t span) { return in_read_lanes(span); })) return true;
    spans.insert(spans.begin(), k_);
    return std::ranges::any_of(spans, [&](std::int64_t span) { return in_odd_lanes(span); });
  }

  std::optional<std::int64_t> first_part() { return structure_.first_part(); }

 private:
  bool holds(Arithmetic arithmetic, Levels levels) {
    arithmetic.levels = std::move(levels);
    // A scale belongs to a whole line, which only the plain replay sees.
    if (arithmetic.products.has_scales() && !as_plain(arithmetic)) return false;
    if (!proof_.holds_for(arithmetic)) return false;
    reading_.arithmetic = std::move(arithmetic);
    return true;
  }

  /// Whether the kernel has the levels `inner` within parts of `span`, with those parts added up in any known way.
  bool holds_within(const Arithmetic& sum, std::int64_t span, const Levels& inner) {
    if (span == k_) return holds(sum, inner);
    return std::ranges::any_of(reductions(sum, {.length = span}),
                               [&](const Level& parts) { return holds(sum, joined({parts}, inner)); });
  }

  bool in_tiles(const Arithmetic& sum, std::int64_t span) {
    return std::ranges::any_of(tilings(sum, k_, span),
                               [&](const Levels& tiles) { return holds_within(sum, span, tiles); });
  }

  bool in_one_piece() {
    return std::ranges::any_of(sums_, [&](const Arithmetic& sum) { return in_tiles(sum, k_); });
  }

  /// NumPy cuts its pieces at no fixed spacing, so the probes cannot read its order.
  bool as_numpy_sums() {
    return !form_of(sums_[0].operation).multiplies() && std::ranges::any_of(sums_, [&](const Arithmetic& sum) {
      return std::ranges::any_of(numpy_orders(k_, usual_total(sum)), [&](const Levels& order) {
        return holds_within(sum, order.size() > 1 ? order.front().length : k_, {order.back()});
      });
    });
  }

  /// The part lengths that agree, or with !fitting disagree, with where the probes saw the last part start. The
  /// shortest comes first, since many parts added in turn can also be described as two: the last, and all the others.
  std::vector<std::int64_t> outer_lengths(bool fitting) const {
    std::vector<std::int64_t> lengths;
    std::copy_if(lengths_.rbegin(), lengths_.rend(), std::back_inserter(lengths), [&](std::int64_t length) {
      return (lengths_.front() % length == 0 && k_ - lengths_.front() <= length + 1) == fitting;
    });
    return lengths;
  }

  bool in_parts(bool fitting) {
    for (const Arithmetic& sum : sums_) {
      for (const std::int64_t length : outer_lengths(fitting)) {
        if (in_tiles(sum, length)) return true;
      }
    }
    return false;
  }

  bool in_nested_parts(bool fitting) {
    for (const Arithmetic& sum : sums_) {
      for (const std::int64_t outer : outer_lengths(fitting)) {
        for (auto inner = lengths_.rbegin(); *inner < outer; ++inner) {
          for (const Reduction reduction : {Reduction::forward, Reduction::halves}) {
            if (reduction == Reduction::halves && sum.products.multiplier == Multiplier::tensor_core) continue;
            const Format total =
                sum.products.accumulator == Format::fp64 ? sums_[0].products.accumulator : usual_total(sum);
            if (holds_within(sum, outer, {{.length = *inner, .reduction = reduction, .total = total}})) return true;
          }
        }
      }
    }
    return false;
  }

  bool in_read_lanes(std::int64_t span) {
    Levels lanes = structure_.lanes_within(span, Format::fp32);
    std::vector<std::string> words;
    for (const Level& level : lanes) {
      words.push_back(level.kind == Level::Kind::parts ? fmt::format("parts of {}", level.length)
                                                       : fmt::format("{} lanes of {}", level.lanes, level.length));
    }
    reading_.evidence.push_back(
        fmt::format("Within the first {} places they found {}.", span,
                    lanes.empty() ? "no lanes" : fmt::format("{}", fmt::join(words, ", then "))));
    if (lanes.empty()) return false;
    for (const Arithmetic& sum : sums_) {
      for (Level& level : lanes) level.total = usual_total(sum);
      if (holds_within(sum, span, lanes)) return true;
      if (span < k_) continue;
      // The outermost lanes may be blocks, whose sums are added through a workspace.
      for (const Level& outer : reductions(sum, lanes.front())) {
        if (outer != lanes.front() && holds(sum, joined({outer}, {lanes.begin() + 1, lanes.end()}))) return true;
      }
    }
    return false;
  }

  /// These families are large, so they are tried only with the likeliest running sum of each kind.
  bool in_odd_lanes(std::int64_t span) {
    for (const Multiplier multiplier : {Multiplier::tensor_core, Multiplier::fused}) {
      const auto sum = std::ranges::find(sums_, multiplier, [](const Arithmetic& a) { return a.products.multiplier; });
      if (sum == sums_.end()) continue;
      for (const Levels& lanes : odd_lanes(*sum, span)) {
        if (span == k_ || multiplier == Multiplier::tensor_core ? holds_within(*sum, span, lanes)
                                                                : holds(*sum, joined({{.length = span}}, lanes))) {
          return true;
        }
      }
    }
    return false;
  }

  std::int64_t k_;
  Structure structure_;
  Proof& proof_;
  Reading& reading_;
  std::vector<Arithmetic> sums_;
  std::vector<std::int64_t> lengths_;
};

}  // namespace

Reading read_arithmetic(Caller& caller, const Setting& setting, const Groundwork& groundwork,
                        const std::vector<GemmArithmetic>& conversions, std::uint64_t seed) {
  Probe probe(caller, setting);
  Proof proof(probe, groundwork, seed);
  Reading reading{.setting = setting, .repeats_bits = proof.kernel_repeats_bits()};
  if (!is_float(probe.type()) || !is_float(probe.result_type())) return reading;

  Search search(probe, groundwork, proof, reading);
  if (reading.repeats_bits) {
    const Arithmetic blank{.operation = probe.form().operation,
                           .result = result_conversion(probe.result_type(), groundwork.precision.result),
                           .result_type = probe.result_type()};
    reading.conversions = read_conversions(probe, blank.result, mix_bits(seed), conversions);
    if (search.run(running_sums(blank, reading.conversions, groundwork.precision.accumulator))) {
      reading.compared = proof.compared();
      return reading;
    }
    if (!proof.nearest_miss().empty())
      reading.evidence.push_back("The nearest guess was: " + proof.nearest_miss() + ".");
  }
  if (groundwork.precision.accumulator.kind == Summing::rounded) reading.first_part = search.first_part();
  if (reading.first_part) reading.meeting_bits = bits_of_meeting(probe, groundwork.exponents, *reading.first_part);
  return reading;
}

}  // namespace ulpbench::audit
