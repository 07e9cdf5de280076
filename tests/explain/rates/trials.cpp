#include "tests/explain/rates/trials.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "judge/explain/report/advice.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::explain {
namespace {

/// Larger results make faults easier to find, and trials slower.
constexpr std::int64_t kMostTerms = 1 << 21;
constexpr Kernel kTruth{.accumulator = Format::fp64, .output = Format::fp64, .stored = DType::fp64};

/// A sum is the product of its rows with a column of ones.
struct Case {
  bool is_sum = false;
  Values values = Values::normal;
  Library library;
  Tensor a;
  Tensor b;

  std::int64_t m() const { return a.shape()[0]; }
  std::int64_t k() const { return a.shape()[1]; }
  std::int64_t n() const { return b.shape()[1]; }

  Outcome outcome_of(const Tensor& result, const Options& options = {}) const {
    const Report report = is_sum ? sum({a}, 1, {{result}}, options) : gemm({a}, {b}, {{result}}, options);
    return {is_sum,
            values,
            library.is_coarse(),
            report.results[0],
            {},
            fmt::format("{} {}x{}x{} {} {}; {}", is_sum ? "sum" : "product", m(), n(), k(), name_of(values),
                        name_of(a.dtype()), library.text())};
  }
};

Case random_case(Dice& dice, std::int64_t longest) {
  Case drawn{dice.one_in(2), dice.one_of({Values::normal, Values::positive, Values::relu, Values::ones})};
  const auto power = static_cast<std::int64_t>(std::exp2(dice.between(6, exponent_of(static_cast<double>(longest)))));
  const std::int64_t k =
      dice.one_of({power, power, power / 4 * 3 + 1, power / 4 * 3 + 8, dice.between(power / 2, power)});
  const std::int64_t m = dice.one_of({1, 4, 16, 64});
  const std::int64_t n = drawn.is_sum ? 1 : std::min<std::int64_t>(dice.one_of({1, 8, 24, 64}), kMostTerms / (m * k));
  DType type = dice.one_of(
      {DType::fp32, DType::fp32, DType::fp16, DType::fp16, DType::bf16, DType::bf16, DType::fp64, DType::e4m3});
  if (drawn.is_sum && type == DType::e4m3) type = DType::fp32;
  drawn.library = drawn.is_sum ? random_sum_library(dice, type, false)
                               : random_product_library(dice, type, m == 1 || n == 1, false);
  drawn.a = random_matrix(dice, drawn.values, type, m, k);
  const Values weights = drawn.values == Values::relu ? dice.one_of({Values::relu, Values::normal}) : drawn.values;
  drawn.b = random_matrix(dice, drawn.is_sum ? Values::ones : weights, type, k, n);
  return drawn;
}

/// The kernel's result if it multiplies A's terms `from_a` by B's terms `from_b`.
Tensor with_terms(const Case& right, const std::vector<std::int64_t>& from_a, const std::vector<std::int64_t>& from_b) {
  const std::int64_t count = std::ssize(from_a);
  Tensor a(right.a.dtype(), {right.m(), count});
  Tensor b(right.b.dtype(), {count, right.n()});
  // A term of -1 is masked, and one past the end of a row is the next row's.
  for (std::int64_t at = 0; at < a.size(); ++at) {
    if (from_a[at % count] >= 0) a.set(at, right.a.at((at / count * right.k() + from_a[at % count]) % right.a.size()));
  }
  for (std::int64_t at = 0; at < b.size(); ++at)
    b.set(at, right.b.at(from_b[at / right.n()] * right.n() + at % right.n()));
  return right.library.multiply(a, b);
}

struct Injected {
  Tag tag;
  Tensor result;
};

Injected fault_of_terms(Dice& dice, const Case& right) {
  const std::int64_t k = right.k();
  std::vector<std::int64_t> from_a(k);
  std::iota(from_a.begin(), from_a.end(), 0);
  std::vector<std::int64_t> from_b = from_a;
  const std::int64_t block = std::min<std::int64_t>(dice.one_of({16, 32, 64}), k / 32 * 16);
  const std::int64_t begin = block * dice.between(1, k / block - 1);
  const auto lose = [&](std::int64_t first, std::int64_t end) {
    std::fill(from_a.begin() + first, from_a.begin() + end, -1);
  };
  const auto append = [&](std::int64_t a, std::int64_t b) {
    from_a.push_back(a);
    from_b.push_back(b);
  };
  Tag tag = Tag::missing_terms;
  switch (dice.between(0, right.is_sum ? 6 : 7)) {
    case 0: lose((k - 1) / block * block, k); break;
    case 1: lose(begin + 3, begin + 4); break;
    case 2: lose(k / 2, k); break;
    case 3: lose(begin, begin + block); break;
    case 4:
      for (std::int64_t part = 1; part <= 4; ++part) lose(part * (k / 4) - block / 8, part * (k / 4));
      break;
    case 5:
      tag = Tag::repeated_terms;
      for (std::int64_t term = begin; term < begin + block; ++term) append(term, term);
      break;
    case 6:
      tag = Tag::extra_terms;
      for (std::int64_t term = k; term < (k / block + 1) * block; ++term) append(term, dice.between(0, k - 1));
      break;
    default:
      tag = Tag::misaligned_terms;
      for (std::int64_t term = begin; term < begin + block; ++term) from_a[term] -= block;
  }
  return {tag, with_terms(right, from_a, from_b)};
}

Injected random_fault(Dice& dice, const Case& right, const Tensor& honest) {
  Injected fault{Tag::unexplained, honest};
  const std::int64_t kind = dice.between(0, 9);
  if (kind == 0) {
    const double factor = dice.one_of({0.5, 2.0, 0.88, 1.03});
    for (std::int64_t at = 0; at < honest.size(); ++at) fault.result.set(at, factor * honest.at(at));
    fault.tag = Tag::scaled;
  } else if (kind == 1) {
    const std::int64_t at = dice.between(0, honest.size() - 1);
    fault.result.set(at, honest.at(at) * dice.one_of({0.5, -1.0, 1.125}));
    fault.tag = Tag::isolated_elements;
  } else {
    fault = fault_of_terms(dice, right);
    for (std::int64_t at = 0; at < honest.size() && kind == 2; ++at) {  // Only in one tile.
      if (at / right.n() >= 16 || at % right.n() >= 16) fault.result.set(at, honest.at(at));
    }
  }
  return fault;
}

Case random_single_element(Dice& dice, Lengths lengths, Values values, DType type) {
  Case drawn{type != DType::e4m3 && dice.one_in(2), values};
  const double ratio = static_cast<double>(lengths.longest) / static_cast<double>(lengths.shortest);
  const std::int64_t k = std::llround(static_cast<double>(lengths.shortest) * std::pow(ratio, dice.uniform()));
  drawn.library = random_usual_library(dice, type, drawn.is_sum, k);
  drawn.a = random_matrix(dice, values, type, 1, k);
  const Values weights = values == Values::softmax ? Values::positive : values;
  drawn.b = random_matrix(dice, drawn.is_sum ? Values::ones : weights, type, k, 1);
  return drawn;
}

double distance(const Tensor& result, const Tensor& truth) {
  double squares = 0;
  for (std::int64_t at = 0; at < truth.size(); ++at) squares += std::pow(result.at(at) - truth.at(at), 2);
  return std::sqrt(squares);
}

}  // namespace

bool Outcome::is_plainly_honest() const { return passes(found) && std::ranges::none_of(found.ties, is_fault); }

Outcome honest_trial(std::uint64_t seed, std::uint64_t trial, std::int64_t longest) {
  Dice dice(seed, trial);
  const Case drawn = random_case(dice, longest);
  return drawn.outcome_of(drawn.library.multiply(drawn.a, drawn.b));
}

Outcome faulty_trial(std::uint64_t seed, std::uint64_t trial, std::int64_t longest, const Options& options) {
  for (Dice dice(seed, ~trial);;) {
    const Case drawn = random_case(dice, longest);
    const Tensor truth = kTruth.multiply(drawn.a, drawn.b);
    const Tensor honest = drawn.library.multiply(drawn.a, drawn.b);
    const Injected fault = random_fault(dice, drawn, honest);
    if (!(distance(fault.result, truth) > 3 * distance(honest, truth))) continue;
    Outcome outcome = drawn.outcome_of(fault.result, options);
    outcome.injected = fault.tag;
    outcome.text += fmt::format("; {} at {:.2g} times the honest error", name_of(fault.tag),
                                distance(fault.result, truth) / distance(honest, truth));
    return outcome;
  }
}

Outcome single_element(std::uint64_t seed, std::uint64_t trial, Lengths lengths) {
  Dice dice(seed, trial);
  const auto values = static_cast<Values>(dice.between(0, static_cast<int>(Values::whole)));
  const DType type = dice.one_of({DType::fp32, DType::fp32, DType::fp32, DType::fp16, DType::fp16, DType::bf16,
                                  DType::bf16, DType::fp64, DType::e4m3});
  const Case drawn = random_single_element(dice, lengths, values, type);
  Options options{.expect = std::string(kUsualAccuracy)};
  if (!dice.one_in(4)) return drawn.outcome_of(drawn.library.multiply(drawn.a, drawn.b), options);

  // A mean, or a bias. Either may come before or after the sum is rounded to the result's type, if that holds it.
  Library wide = drawn.library;
  wide.result = wide.cores.stored;
  Tensor result = wide.multiply(drawn.a, drawn.b);
  const double rounded = round_to(result.at(0), format_of(drawn.library.result));
  if (dice.one_in(2) && std::isfinite(rounded)) result.set(0, rounded);
  const Tensor bias = random_matrix(dice, Values::normal, drawn.library.result, 1, 1);
  const Input add{bias};
  options.mean = drawn.is_sum;
  options.add = drawn.is_sum ? nullptr : &add;
  result.set(0, drawn.is_sum ? result.at(0) / static_cast<double>(drawn.k()) : result.at(0) + bias.at(0));
  Outcome outcome = drawn.outcome_of(result.cast(drawn.library.result), options);
  outcome.text += drawn.is_sum ? "; mean" : "; bias";
  return outcome;
}

Outcome single_element_with_lost_terms(std::uint64_t seed, std::uint64_t trial, Lengths lengths, double share) {
  Dice dice(seed, ~trial);
  const Values values = dice.one_of({Values::positive, Values::relu, Values::ones, Values::lognormal, Values::shifted});
  Case drawn = random_single_element(dice, lengths, values, dice.one_of({DType::fp32, DType::fp16, DType::bf16}));
  drawn.library.result = DType::fp32;
  drawn.library.cores.order = Order::halves;  // The upward drift of a running sum could make up for the loss.
  std::vector<std::int64_t> kept(static_cast<std::size_t>((1 - share) * static_cast<double>(drawn.k())));
  std::iota(kept.begin(), kept.end(), 0);
  Outcome outcome = drawn.outcome_of(with_terms(drawn, kept, kept), {.expect = std::string(kUsualAccuracy)});
  outcome.injected = Tag::missing_terms;
  return outcome;
}

Outcome default_call(std::uint64_t seed, std::uint64_t trial, std::int64_t longest) {
  Dice dice(seed, trial);
  Case drawn{dice.one_in(3), dice.one_of({Values::normal, Values::positive, Values::relu, Values::softmax,
                                          Values::small, Values::lognormal, Values::shifted, Values::outliers})};
  const DType type = dice.one_of({DType::fp32, DType::fp32, DType::fp16, DType::bf16, DType::fp64});
  const std::int64_t k = std::min<std::int64_t>(dice.one_of({1, 3, 16, 64, 100, 513, 1024, 4096, 14336}), longest);
  const std::int64_t m = dice.one_of({1, 2, 7, 16, 33, 64, 100});
  const std::int64_t n = std::min<std::int64_t>(dice.one_of({1, 2, 7, 16, 33, 64, 100}), 4 * kMostTerms / (m * k));
  drawn.library =
      drawn.is_sum ? random_sum_library(dice, type, true) : random_product_library(dice, type, m == 1 || n == 1, true);
  drawn.a = random_matrix(dice, drawn.values, type, m, k);
  drawn.b = drawn.is_sum ? random_matrix(dice, Values::ones, type, k, 1)
                         : random_matrix(dice, dice.one_of({Values::small, drawn.values}), type, k, n);
  if (drawn.is_sum && dice.one_in(2)) {
    Library wide = drawn.library;
    wide.result = wide.cores.stored;
    Tensor mean = wide.multiply(drawn.a, drawn.b);
    for (std::int64_t at = 0; at < m; ++at)
      mean.set(at, mean.at(at) * round_to(1.0 / static_cast<double>(k), wide.cores.output));
    return drawn.outcome_of(mean.cast(type), {.mean = true});
  }
  if (drawn.is_sum || !dice.one_in(4)) return drawn.outcome_of(drawn.library.multiply(drawn.a, drawn.b));
  const Tensor bias = random_matrix(dice, Values::normal, type, 1, n);
  const Input add{bias};
  return drawn.outcome_of(drawn.library.multiply(drawn.a, drawn.b, &bias), {.add = &add});
}

}  // namespace ulpbench::explain
