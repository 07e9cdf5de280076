#include "judge/audit/arithmetic/term_sizes.hpp"

#include <cmath>

#include "reference/numbers/format.hpp"

namespace ulpbench::audit {
namespace {

/// 1.5·2^14 fits in fp16, whether that is the operand's format, the accumulator's or a part's. 1.5·2^7 fits in e4m3.
constexpr int kUsualTop = 14;
constexpr int kTops[] = {kUsualTop, 7};
/// Deeper than any probe needs.
constexpr int kLowestUseful = -64;
/// A value has come through if it is no further off than a scale and the rounding to fp8 put it.
constexpr double kCarried = 1.0 / 16;
/// A tiny term comes back whole, or else as nothing or at least twice itself.
constexpr double kSurvived = 1.0 / 4;

}  // namespace

int lowest_exponent(DType type) {
  const FormatTraits traits = traits_of(format_of(type));
  return traits.min_exponent - traits.fraction_bits;
}

int highest_exponent(DType type) { return traits_of(format_of(type)).max_exponent; }

UsableExponents measure_exponents(Probe& probe) {
  UsableExponents exponents;
  for (int operand = 0; operand < probe.form().operand_count(); ++operand) {
    int& high = exponents.high[operand];
    for (const int top : kTops) {
      const double large = std::ldexp(1.5, top);
      const Experiment alone{{term_in(operand, 0, large)}, large, kCarried};
      if (high == 0 && top <= highest_exponent(probe.type()) && alone.accepts(probe.run(alone))) high = top;
    }
    const auto beside_large = [&](std::int64_t down) {
      const double small = std::ldexp(1, high - static_cast<int>(down));
      return std::vector<Experiment>{
          {{term_in(operand, 0, std::ldexp(1.5, high), 0), term_in(operand, 1, small)}, small, kCarried}};
    };
    const int deepest = high - std::max(lowest_exponent(probe.type()), kLowestUseful);
    exponents.low[operand] =
        high + 1 - static_cast<int>(probe.first_where(false, 1, deepest, beside_large, deepest + 1));
  }
  return exponents;
}

TermSizes::TermSizes(const Probe& probe, const UsableExponents& exponents, int wanted, bool shown)
    : exponents_(exponents) {
  const DType result = probe.result_type();
  const auto settle = [&](int high, int low) {
    low = std::max(low, is_float(result) ? lowest_exponent(result) : 0);
    if (shown && is_float(result)) high = std::min(high, highest_exponent(result) - 1);
    top_ = std::min(high, std::max(kUsualTop, low + wanted));
    depth_ = std::clamp(top_ - low, 0, wanted);
  };
  operand_ = probe.form().multiplies() ? probe.roomier_operand() : 0;
  settle(exponents.high[*operand_], exponents.low[*operand_]);
  if (depth_ == wanted || !probe.form().multiplies()) return;
  operand_.reset();
  settle(exponents.high[0] + exponents.high[1], exponents.low[0] + exponents.low[1]);
}

double TermSizes::value(int down) const { return std::ldexp(1, top_ - down); }

Term TermSizes::term(std::int64_t k, double factor, int down) const {
  if (operand_) return term_in(*operand_, k, factor * value(down));
  const int exponent = top_ - down;
  const int least = std::max(exponents_.low[0], exponent - exponents_.high[1]);
  const int most = std::min(exponents_.high[0], exponent - exponents_.low[1]);
  const int in_a = std::min(std::max((exponent + 1) >> 1, least), most);
  return {k, std::ldexp(factor, in_a), std::ldexp(1, exponent - in_a)};
}

Experiment TermSizes::cancellation(std::int64_t plus, std::int64_t minus, std::int64_t tiny, int down) const {
  // With 1.5, no sum of a large term and the tiny one changes its binade.
  return {{term(plus, 1.5, 0), term(minus, -1.5, 0), term(tiny, 1, down)}, value(down), kSurvived};
}

}  // namespace ulpbench::audit
