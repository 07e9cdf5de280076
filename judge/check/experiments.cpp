#include "judge/check/experiments.hpp"

#include <algorithm>
#include <cmath>

#include "reference/numbers/format.hpp"

namespace ulpbench::check {
namespace {

/// So many runs estimate the noise of a row or the whole. Before single elements fail, floats.cpp adds more runs.
constexpr int kFirstRuns = 4;

/// Nearby arguments are moved by a whole spacing of their format or more, so that every rounding error changes. They
/// also shrink by a few spacings of bf16, since independent moves hardly change a long sum and how it rounds.
constexpr double kRoundingsToNearby = 2;
constexpr double kNearestFactor = 0.983;
constexpr double kBetweenFactors = 0.0057;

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

const Sensitivity& Experiments::sensitivity(const Output& truth) {
  auto& known = baseline_.sensitivities;
  if (!known.contains(declared_.format)) {
    std::map<std::string, Sensitivity> found;
    for (std::uint64_t seed = 0; seed < kFirstRuns && !baseline_.arguments.arrays().empty(); ++seed) {
      const Outputs run = moved_reference({.seed = seed});
      for (const Output& output : baseline_.truth) {
        const Output* moved = counterpart(run, output);
        if (moved == nullptr) continue;
        const std::vector<double> values = values_of(moved->values);
        const std::vector<double> true_values = values_of(output.values);
        Sensitivity& sensitivity = found[output.name];
        sensitivity.farthest.resize(values.size());
        ++sensitivity.runs;
        for (std::size_t i = 0; i < values.size(); ++i) sensitivity.add(i, std::abs(values[i] - true_values[i]));
      }
    }
    known[declared_.format] = std::move(found);
  }
  return known[declared_.format][truth.name];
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
    const Move move{.seed = ~static_cast<std::uint64_t>(repeat),
                    .roundings = kRoundingsToNearby,
                    .factor = kNearestFactor - repeat * kBetweenFactors,
                    .types = types};
    const std::vector<Tensor> arguments = baseline_.arguments.moved(move, declared_);
    nearby_[{repeat, types}] = {calls_.function(arguments), calls_.reference(arguments)};
  }
  const auto& [of_function, of_reference] = nearby_[{repeat, types}];
  return {counterpart(of_function, truth), counterpart(of_reference, truth)};
}

}  // namespace ulpbench::check
