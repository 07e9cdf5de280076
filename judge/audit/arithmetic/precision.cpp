#include "judge/audit/arithmetic/precision.hpp"

#include <cmath>

#include "reference/numbers/format.hpp"

namespace ulpbench::audit {
namespace {

using Triple = std::array<std::int64_t, 3>;

/// The operand probes work near this value. Even an fp16 result holds its last place in fp32, and kAnchor times it
/// fits in e4m3.
constexpr double kBase = 64;
/// The largest numbers of both fp8 formats are 1.75·2^n. With such a value in each operand, a scale that maps the
/// largest value there is a power of two, and leaves the probed bits alone.
constexpr double kAnchor = 3.5;

/// Fractions with irregular bits all the way down. A split into a high and a low part could hold a simpler one by luck.
constexpr double kBusyFractions[] = {0.41421356237309505, 0.70710678118654752, 0.36787944117144233};

/// Amounts, in ulps, that are added to a number whose last bit is 0. Where each lands tells the rounding mode.
constexpr std::array<double, 6> kExcesses = {0.25, 0.5, 0.75, 1.5, -0.5, -0.75};

/// Finds the rounding mode. `experiment(excess)` rounds a value with that excess, which is negative if the excess is.
/// `kept` turns its result into the number of ulps that were kept.
std::optional<Rounding> read_rounding(Probe& probe, const std::function<Experiment(double)>& experiment,
                                      const std::function<double(double)>& kept) {
  constexpr std::pair<Rounding, std::array<double, kExcesses.size()>> kSignatures[] = {
      {Rounding::nearest_even, {0, 0, 1, 2, 0, 1}},
      {Rounding::nearest_away, {0, 1, 1, 2, 1, 1}},
      {Rounding::toward_zero, {0, 0, 0, 1, 0, 0}}};
  std::vector<Experiment> experiments(kExcesses.size());
  std::ranges::transform(kExcesses, experiments.begin(), experiment);
  // Stochastic rounding gives one of the signatures now and then, but not three times.
  const auto gives_again = [&](const std::vector<double>& results) { return probe.run(experiments) == results; };
  const std::vector<double> results = probe.run(experiments);
  for (const auto& [rounding, signature] : kSignatures) {
    if (std::ranges::equal(results, signature, {}, kept) && gives_again(results) && gives_again(results))
      return rounding;
  }
  return std::nullopt;
}

std::optional<std::int64_t> after(std::optional<int> bits) {
  return bits ? std::optional<std::int64_t>(*bits + 1) : std::nullopt;
}

/// The accumulator's fraction bits, from +L, -L and a tiny term at each triple of indices. Some two of three terms are
/// added first. So the tiny term is tried at two of the indices, and at one of them it must be added to a large term.
int bits_kept(Probe& probe, const TermSizes& sizes, std::span<const Triple> triples, std::optional<int> guess) {
  const auto question = [&](std::int64_t down) {
    std::vector<Experiment> experiments;
    for (const auto& [first, second, third] : triples) {
      experiments.push_back(sizes.cancellation(first, third, second, static_cast<int>(down)));
      experiments.push_back(sizes.cancellation(second, third, first, static_cast<int>(down)));
    }
    return experiments;
  };
  return static_cast<int>(probe.first_where(false, 1, sizes.depth(), question, after(guess))) - 1;
}

bool keeps_three_sizes(Probe& probe, const TermSizes& sizes) {
  const int middle = sizes.depth() / 2;
  std::vector<Experiment> experiments;
  for (const std::int64_t step : {std::int64_t{1}, (probe.extents().k - 1) / 4}) {
    experiments.push_back(
        {{sizes.term(0, 1.5, 0), sizes.term(step, 1.5, middle), sizes.term(2 * step, 1, sizes.depth()),
          sizes.term(3 * step, -1.5, middle), sizes.term(4 * step, -1.5, 0)},
         sizes.value(sizes.depth())});
  }
  return std::ranges::equal(probe.run(experiments), experiments, {}, {}, &Experiment::expected);
}

/// An experiment whose sum is value - reference. That is small, so neither the accumulator nor the result rounds it.
Experiment difference(int operand, double value, double reference) {
  return {{term_in(operand, 0, -reference * kBase), term_in(operand, 1, value * kBase),
           term_in(operand, 2, kAnchor * kBase, 0), term_in(operand, 3, 0, kAnchor)},
          (value - reference) * kBase};
}

Width read_result(Probe& probe, const UsableExponents& exponents, const AccumulatorWidth& accumulator) {
  if (!is_float(probe.result_type())) return {};
  const int type_bits = traits_of(format_of(probe.result_type())).fraction_bits;
  constexpr int kBelowLastPlace = 3;  // An excess of 3/4 has bits two places down, and must not be subnormal itself.
  const TermSizes sizes(probe, exponents, type_bits + kBelowLastPlace, true);
  const auto one_and = [&](std::int64_t down) {
    const int bit = static_cast<int>(down);
    return std::vector<Experiment>{{{sizes.term(0, 1, 0), sizes.term(1, 1, bit)}, sizes.value(0) + sizes.value(bit)}};
  };
  const int deepest = std::min(type_bits, sizes.depth());
  const int bits = static_cast<int>(probe.first_where(false, 1, deepest, one_and, deepest + 1)) - 1;
  // The count is the result's only if the accumulator and the range of the terms allowed more. Otherwise it is unknown.
  if (bits == 0 || (bits < type_bits && (bits == deepest || bits >= accumulator.at_least))) return {};
  if (bits + kBelowLastPlace > sizes.depth()) return {bits};

  const auto experiment = [&](double excess) {
    const int exponent = std::ilogb(excess);
    return Experiment{
        {sizes.term(0, std::copysign(1, excess), 0), sizes.term(1, std::ldexp(excess, -exponent), bits - exponent)}};
  };
  return {bits, read_rounding(probe, experiment,
                              [&](double result) { return (std::abs(result) - sizes.value(0)) / sizes.value(bits); })};
}

}  // namespace

AccumulatorWidth read_accumulator(Probe& probe, const UsableExponents& exponents, const AccumulatorWidth& guess) {
  const std::int64_t k = probe.extents().k;
  const std::int64_t block = std::min<std::int64_t>(33, k / 3);  // past one instruction, within a promotion interval
  const Triple triples[] = {{0, k / 2, k - 1}, {0, 1, 2}, {0, block, 2 * block}};
  int at_least = 0;
  for (const int depth : {TermSizes::kPastFp32, TermSizes::kPastFp64}) {
    const TermSizes sizes(probe, exponents, depth);
    if (sizes.depth() <= at_least) break;
    const int bits =
        bits_kept(probe, sizes, triples, std::min(guess.at_least > 0 ? guess.at_least : 23, sizes.depth()));
    if (bits == 0) return {};
    if (bits < sizes.depth()) return {Summing::rounded, bits, bits};
    at_least = bits;
    if (bits == TermSizes::kPastFp64) {
      return {keeps_three_sizes(probe, sizes) ? Summing::exact : Summing::compensated, {}, at_least};
    }
  }
  return {.at_least = at_least};
}

std::optional<int> bits_of_meeting(Probe& probe, const UsableExponents& exponents, std::int64_t place) {
  const std::int64_t last = probe.extents().k - 1;
  const TermSizes sizes(probe, exponents, TermSizes::kPastFp32);
  const Triple triples[] = {{0, place, last}};
  const int bits = place < last ? bits_kept(probe, sizes, triples, 23) : 0;
  return bits > 0 && bits < sizes.depth() ? std::optional(bits) : std::nullopt;
}

Width read_operand(Probe& probe, int operand, const AccumulatorWidth& accumulator, const Width& guess) {
  if (!is_float(probe.result_type())) return {};
  const int stored_bits = traits_of(format_of(probe.type())).fraction_bits;
  const int deepest = std::min(stored_bits, std::ilogb(kBase) - lowest_exponent(probe.result_type()));
  const auto count_bits = [&](std::span<const double> fractions) {
    const auto question = [&](std::int64_t bit) {
      std::vector<Experiment> experiments;
      const double last_place = std::ldexp(1, -static_cast<int>(bit));
      for (const double fraction : fractions) {
        const double leading = 1 + std::floor(fraction / (2 * last_place)) * 2 * last_place;
        experiments.push_back(difference(operand, leading + last_place, leading));
      }
      return experiments;
    };
    return static_cast<int>(probe.first_where(false, 1, deepest, question, guess.fraction_bits.value_or(deepest) + 1)) -
           1;
  };

  int bits = count_bits(kBusyFractions);
  // That count may be the accumulator's and not the operand's. A 1 with a single low bit tells them apart.
  const std::optional<int> sum_bits = accumulator.fraction_bits;
  if (bits < deepest && sum_bits && bits >= *sum_bits && bits <= *sum_bits + 1) bits = count_bits(std::array{0.0});
  if (bits < traits_of(Format::e5m2).fraction_bits || (bits == deepest && bits < stored_bits)) return {};
  if (bits + 2 > stored_bits) return {bits};

  const double last_place = std::ldexp(1, -bits);
  const auto experiment = [&](double excess) {
    const double one = std::copysign(1, excess);
    return difference(operand, one + excess * last_place, one);
  };
  return {bits, read_rounding(probe, experiment, [&](double result) { return std::abs(result) / kBase / last_place; })};
}

Widths read_precision(Probe& probe, const UsableExponents& exponents) {
  Widths precision{.accumulator = read_accumulator(probe, exponents)};
  for (int operand = 0; operand < probe.form().operand_count(); ++operand) {
    precision.operands[operand] = read_operand(probe, operand, precision.accumulator);
  }
  // Operands that are cut to integers lose a tiny term before any accumulator sees it.
  if (precision.operands == std::array<Width, 2>{} && is_float(probe.result_type()) &&
      precision.accumulator.at_least < traits_of(Format::bf16).fraction_bits) {
    precision.accumulator = {};
  }
  precision.result = read_result(probe, exponents, precision.accumulator);
  return precision;
}

}  // namespace ulpbench::audit
