// The verdict on an output of integers. One that differs from the true answer is right if the reference gives it too
// on moved arguments, in the same row: an index that picks among nearly equal values, or a quantised value near a half.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "judge/check/answers.hpp"
#include "judge/check/target.hpp"
#include "judge/verdict/location.hpp"
#include "judge/verdict/wording.hpp"

namespace ulpbench::check {
namespace {

/// The sizes of the moves, which the runs cycle through. The smallest only breaks ties. The largest can swap two values
/// that lie a whole ulp apart after the function has rounded them.
constexpr double kRoundingsOfMoves[] = {1, 4, 1.0 / 16, 4, 2, 4};
/// The search ends after this many runs in a row that explain nothing more. A tie of four values falls a given way in
/// one run of four, so it is missed once in a million times.
constexpr int kFruitlessRuns = 48;

/// A quantiser may be off by one this many times as often as one rounding of its arguments makes it.
constexpr double kOverHonest = 2;
/// A count of n rare events varies by √n.
constexpr double kStandardDeviations = 4;
/// If one rounding of the arguments changes this share of the values, and at least kFewestUnstable, any value would
/// pass.
constexpr double kUnstableShare = 1.0 / 3;
constexpr std::int64_t kFewestUnstable = 16;

/// Long double holds every int64 and uint64.
using Integers = std::vector<long double>;

Integers integers_of(const Output& output) {
  const Tensor& tensor = output.values;
  Integers values(tensor.size());
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    values[i] = is_float(tensor.dtype()) ? static_cast<long double>(tensor.at(i))
                : output.is_uint64       ? static_cast<long double>(static_cast<std::uint64_t>(tensor.integer_at(i)))
                                         : static_cast<long double>(tensor.integer_at(i));
  }
  return values;
}

std::vector<std::int64_t> differences(const Integers& values, const Integers& truth) {
  std::vector<std::int64_t> elements;
  for (std::int64_t i = 0; i < std::ssize(truth); ++i) {
    if (values[i] != truth[i]) elements.push_back(i);
  }
  return elements;
}

/// Maps each value of a row to its index. The map is smaller than the row if a value occurs twice, or is NaN.
std::map<long double, std::int64_t> places_in_row(const Integers& values, std::int64_t row, std::int64_t columns) {
  std::map<long double, std::int64_t> places;
  for (std::int64_t i = row * columns; i < (row + 1) * columns; ++i) {
    if (!std::isnan(values[i])) places.emplace(values[i], i);
  }
  return places;
}

/// The differing elements that no run has explained yet.
class Search {
 public:
  Search(const Integers& result, const Integers& truth, std::int64_t columns) : result_(result), columns_(columns) {
    for (std::int64_t row = 0; row < std::ssize(truth) / columns && is_ranking_; ++row) {
      is_ranking_ = std::ssize(places_in_row(truth, row, columns)) == columns;
    }
    for (const std::int64_t i : differences(result, truth)) open_.push_back({i});
    explain_by(truth);
  }

  /// Each row holds different indices, as from a top-k or a sort.
  bool is_ranking() const { return is_ranking_; }
  bool is_done() const { return open_.empty(); }

  /// Closes the open elements that this run of the reference explains. Returns whether there were any.
  bool explain_by(const Integers& run) {
    std::map<long double, std::int64_t> places;
    std::int64_t row = -1;
    for (Open& open : open_) {
      const long double value = result_[open.element];
      if (run[open.element] == value) open.seen_before = open.seen_after = true;
      if (!is_ranking_ || std::isnan(value)) continue;
      // Many tied values have too many orders to try. So an index passes anywhere between the positions that runs gave
      // it.
      if (row != open.element / columns_) places = places_in_row(run, row = open.element / columns_, columns_);
      const auto place = places.find(value);
      (place != places.end() && place->second < open.element ? open.seen_before : open.seen_after) = true;
    }
    return std::erase_if(open_, [](const Open& open) { return open.seen_before && open.seen_after; }) > 0;
  }

  /// With `several_rows`, an index that stands twice in a row of a ranking is wrong too.
  std::vector<std::int64_t> wrong_elements(bool several_rows) const {
    std::vector<std::int64_t> elements;
    elements.reserve(open_.size());
    for (const Open& open : open_) elements.push_back(open.element);
    if (!elements.empty() || !is_ranking_ || !several_rows) return elements;
    for (std::int64_t row = 0; row < std::ssize(result_) / columns_; ++row) {
      const auto places = places_in_row(result_, row, columns_);
      for (std::int64_t i = row * columns_; i < (row + 1) * columns_; ++i) {
        if (places.at(result_[i]) != i) elements.push_back(i);
      }
    }
    return elements;
  }

 private:
  struct Open {
    std::int64_t element = 0;
    bool seen_before = false;
    bool seen_after = false;
  };

  const Integers& result_;
  std::int64_t columns_;
  bool is_ranking_ = true;
  std::vector<Open> open_;
};

/// The true answer, but with the result's index wherever the reference gives it once ties are broken the result's way.
/// Random moves would seldom find one particular order of many equal values, and they never move a zero.
Integers with_ties_as_in(const Integers& result, Integers true_values, const Output& truth,
                         const Experiments& experiments) {
  const Integers first = true_values;
  for (const bool upward : {true, false}) {
    if (true_values == result) break;
    std::vector<Replacement> arguments = experiments.baseline().arguments.with_ties_broken(result, first, upward);
    if (arguments.empty()) break;
    const Outputs run = experiments.reference_on(std::move(arguments));
    const Output* output = counterpart(run, truth);
    const Integers given = output != nullptr ? integers_of(*output) : first;
    for (std::size_t i = 0; i < given.size(); ++i) {
      if (given[i] == result[i]) true_values[i] = result[i];
    }
  }
  return true_values;
}

}  // namespace

OutputJudgement judge_integers(const Output& result, const Output& truth, Experiments& experiments) {
  const Shape& shape = truth.values.shape();
  const Integers values = integers_of(result);
  const Integers true_values = integers_of(truth);
  Tensor measured = result.is_uint64 ? Tensor(DType::fp64, shape) : result.values;
  for (std::int64_t i = 0; i < measured.size() && result.is_uint64; ++i) measured.set(i, values[i]);
  const std::vector<std::int64_t> differing = differences(values, true_values);
  if (differing.empty()) return {.metrics = {.checked_elements = measured.size()}};
  OutputJudgement judgement{.verdict = Verdict::arithmetic, .metrics = measure_error(measured, true_values)};

  Search search(values, true_values, columns_of(shape));
  const Integers untied = with_ties_as_in(values, true_values, truth, experiments);
  search.explain_by(untied);
  if (untied == values && search.wrong_elements(columns_of(shape) < std::ssize(values)).empty()) {
    judgement.evidence.push_back(fmt::format("The result differs in {} of {}, which break ties in another way.",
                                             differing.size(), counted(std::ssize(values), "element")));
    return judgement;
  }
  std::int64_t changed = 0;  // how many values the first moved run changes
  std::uint64_t runs = 0;
  const bool can_move = !experiments.baseline().arguments.arrays().empty();
  for (int fruitless = 0; can_move && !search.is_done() && fruitless < kFruitlessRuns; ++runs) {
    const double roundings = kRoundingsOfMoves[runs % std::size(kRoundingsOfMoves)];
    const Outputs run = experiments.moved_reference({.seed = runs, .roundings = roundings});
    const Output* moved = counterpart(run, truth);
    const Integers moved_values = moved != nullptr ? integers_of(*moved) : true_values;
    if (runs == 0) changed = std::ssize(differences(moved_values, true_values));
    fruitless = search.explain_by(moved_values) ? 0 : fruitless + 1;
  }
  std::vector<std::int64_t> wrong = search.wrong_elements(columns_of(shape) < std::ssize(values));
  judgement.evidence.push_back(fmt::format(
      "The result differs in {} of {}, and {} of the reference on moved arguments give {} of those. One rounding of "
      "the arguments changes {}.",
      differing.size(), counted(std::ssize(values), "element"), counted(runs, "run"),
      std::max<std::int64_t>(std::ssize(differing) - std::ssize(wrong), 0), changed));

  const auto is_one_step = [&](std::int64_t i) { return std::abs(values[i] - untied[i]) == 1; };
  const double most_steps = kOverHonest * changed + kStandardDeviations * std::sqrt(changed + 1);
  if (wrong.empty() && std::ranges::count_if(differing, is_one_step) > most_steps) wrong = differing;
  if (!wrong.empty()) {
    judgement.verdict = Verdict::fault;
    judgement.where = location_of(shape, wrong);
    judgement.causes.push_back({Tag::wrong_integers,
                                fmt::format("rounding does not explain {}; element {} is {:.20g} for {:.20g}",
                                            counted(std::ssize(wrong), "element"), index_of(shape, wrong[0]),
                                            values[wrong[0]], true_values[wrong[0]]),
                                "Check the offsets, the order and the rounding. Keep scores and scales in fp32."});
  } else if (!search.is_ranking() && changed >= std::max<double>(kFewestUnstable, kUnstableShare * values.size())) {
    judgement.verdict = Verdict::inconclusive;
    judgement.causes.push_back({Tag::ill_conditioned, "one rounding of the arguments changes many of these integers",
                                "Choose arguments with fewer near ties."});
  }
  return judgement;
}

}  // namespace ulpbench::check
