#include "judge/check/experiments.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "judge/check/segments.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::check {
namespace {

/// So many runs estimate the noise of a row or the whole. Before single elements fail, floats.cpp adds more runs.
constexpr int kFirstRuns = 4;
/// From so many elements on, one run gives the noise of the whole well enough for a result that passes. Its estimate is
/// a tenth lower than that of four runs, so it errs toward the further runs.
constexpr std::int64_t kLargeOutput = 1 << 22;

/// Nearby arguments are moved by a whole spacing of their format or more, so that every rounding error changes. They
/// also shrink by a few spacings of bf16, since independent moves hardly change a long sum and how it rounds.
constexpr double kRoundingsToNearby = 2;
constexpr double kNearestFactor = 0.983;
constexpr double kBetweenFactors = 0.0057;

void add_run(Sensitivity& sensitivity, Tensor run, const Tensor& truth) {
  // The first run is overwritten by its own changes, which saves an array.
  const bool is_first = sensitivity.runs++ == 0;
  if (is_first) sensitivity.farthest = run.dtype() == DType::fp64 ? std::exchange(run, {}) : run.cast(DType::fp64);
  const Tensor& moved = is_first ? sensitivity.farthest : run;
  for_each_segment({1, truth.size()}, [&](const Segment& segment, std::int64_t) {
    Buffer values, of_truth;
    load_values(moved, segment.first, std::span(values).first(segment.count));
    const double* true_values = read(truth, segment, of_truth);
    double* farthest = sensitivity.farthest.as<double>().data() + segment.first;
    if (is_first) std::fill_n(farthest, segment.count, 0.0);
#pragma omp simd
    for (std::int64_t i = 0; i < segment.count; ++i) {
      const double change = std::abs(values[i] - true_values[i]);
      const double finite = change < kInfinity ? change : 0;
      const double before = farthest[i];
      farthest[i] = finite > before ? finite : before;
    }
  });
}

bool is_large(const Output& output) { return output.values.size() >= kLargeOutput; }

}  // namespace

const Output* counterpart(const Outputs& run, const Output& truth) {
  const auto found = std::ranges::find(run, truth.name, &Output::name);
  return found != run.end() && found->values.shape() == truth.values.shape() ? &*found : nullptr;
}

Experiments::Experiments(Baseline& baseline, const Outputs& outputs, const Calls& calls)
    : baseline_(baseline), calls_(calls), declared_(baseline.expect) {
  const Format given = baseline.arguments.format();
  // A 16-bit result from wider arguments, as under autocast, shows that the function means to compute in that format.
  for (const Output& output : outputs) {
    const Format stored = format_of(output.values.dtype());
    const bool declares = size_of(output.values.dtype()) == 2 && !Precision{given}.is_narrow();
    if (declares && is_coarser(stored, declared_.format)) declared_ = {stored};
  }
  precision_ = is_coarser(given, declared_.format) ? Precision{given} : declared_;
}

const Sensitivity& Experiments::sensitivity(const Output& truth, bool in_full) {
  Sensitivities& known = baseline_.sensitivities[declared_.format];
  const int wanted = baseline_.arguments.arrays().empty() ? 0 : is_large(truth) && !in_full ? 1 : kFirstRuns;
  for (; known.runs < wanted; ++known.runs) {
    for (Output& moved : moved_reference({.seed = static_cast<std::uint64_t>(known.runs)})) {
      const Output* output = counterpart(baseline_.truth, moved);
      if (output != nullptr) add_run(known.by_output[moved.name], std::move(moved.values), output->values);
    }
  }
  return known.by_output[truth.name];
}

Outputs Experiments::moved_reference(const Move& move) const {
  return calls_.reference(baseline_.arguments.moved(move, declared_));
}

const Output* Experiments::function_in_fp32(const Output& truth) {
  if (!Precision{baseline_.arguments.format()}.is_narrow()) return nullptr;
  if (!function_in_fp32_) function_in_fp32_ = calls_.function_in_fp32();
  const Output* output = counterpart(*function_in_fp32_, truth);
  return output != nullptr && output->values.dtype() == DType::fp32 ? output : nullptr;
}

const Output* Experiments::reference_in_own_types(const Output& truth) {
  if (!reference_in_own_types_) reference_in_own_types_ = calls_.reference_in_own_types();
  return counterpart(*reference_in_own_types_, truth);
}

std::pair<const Output*, const Output*> Experiments::nearby(const Output& truth, int repeat, Move::Types types) {
  if (!nearby_.contains({repeat, types})) {
    if (std::ranges::any_of(baseline_.truth, is_large)) nearby_.clear();  // All repeats would take twelve copies.
    const Move move{.seed = ~static_cast<std::uint64_t>(repeat),
                    .roundings = kRoundingsToNearby,
                    .factor = kNearestFactor - repeat * kBetweenFactors,
                    .types = types};
    std::vector<Replacement> arguments = baseline_.arguments.moved(move, declared_);
    Outputs of_function = calls_.function(arguments);
    nearby_[{repeat, types}] = {std::move(of_function), calls_.reference(std::move(arguments))};
  }
  const auto& [of_function, of_reference] = nearby_[{repeat, types}];
  return {counterpart(of_function, truth), counterpart(of_reference, truth)};
}

}  // namespace ulpbench::check
