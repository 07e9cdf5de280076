#include "judge/explain/report/evidence.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "judge/explain/report/advice.hpp"
#include "judge/explain/report/causes.hpp"
#include "judge/explain/report/phrases.hpp"
#include "judge/explain/thresholds.hpp"
#include "judge/verdict/wording.hpp"

namespace ulpbench::explain {
namespace {

constexpr std::size_t kMostRivals = 2;

std::set<Arch> architectures_of(const std::vector<Replay>& replays, std::optional<std::string_view> description = {}) {
  std::set<Arch> architectures;
  for (const Replay& replay : replays) {
    if (description.value_or(replay.description) == replay.description)
      architectures.insert(replay.architectures.begin(), replay.architectures.end());
  }
  return architectures;
}

std::string_view how_nearly(const Observed& observed) {
  const Activation activation = observed.formula.options.activation;
  if (observed.has_printed_digits()) return "to the printed digits";
  if (activation != Activation::none && activation != Activation::relu) return "but for the rounding of the activation";
  return observed.formula.has_scale() ? "but for the rounding of the scale" : "bit for bit";
}

std::string replay_evidence(const ReplayCheck& proof, const Observed& observed) {
  std::vector<std::string> descriptions;
  for (const Replay& replay : proof.matches) {
    if (std::ranges::count(descriptions, replay.description) == 0) descriptions.push_back(replay.description);
  }
  for (std::string& description : descriptions) {
    std::vector<std::string> names;
    for (const Arch arch : architectures_of(proof.matches, description)) names.emplace_back(name_of(arch));
    if (!names.empty()) description += " on " + joined(names, "or");
  }
  const std::string elements = proof.elements == observed.size()
                                   ? "every element"
                                   : fmt::format("all {} elements that were tried", proof.elements);
  std::string text =
      fmt::format("Replaying {} gives {} {}.", descriptions.front(), elements,
                  proof.matches.front().leaves_last_additions_open ? "but for the roundings of adding those up"
                                                                   : how_nearly(observed));
  descriptions.erase(descriptions.begin());
  if (descriptions.size() > kMostRivals)
    return text + fmt::format(" So do {} other orders, which the data cannot tell apart.", descriptions.size());
  return descriptions.empty() ? text : text + fmt::format(" So does {}.", joined(descriptions, "and so does"));
}

std::string size_evidence(const ElementSample& sample, const Fit& fit, const ReplayCheck& proof) {
  const Hypothesis& hypothesis = fit.hypothesis;
  if (proof.refuted) {
    return fmt::format(
        "Replaying {} gives most elements, but not all of the {} tried, so the order is another. The error is what {} "
        "sums leave.",
        proof.refuted->description, proof.elements, name_of(hypothesis.precision));
  }
  if (hypothesis.replay) {
    return fmt::format("Replaying {} gives {} of the {} elements tried {}.", hypothesis.replay->description,
                       std::ranges::count(fit.residuals, true, &Residual::replayed), sample.size(),
                       how_nearly(*sample.observed));
  }
  if (hypothesis.casts.fixed_point && hypothesis.casts.fixed_point->cut == Cut::unknown) {
    return "The error has the size that such integers leave, though no rounding that was tried gives the same values.";
  }
  const Shares shares(sample, fit);
  if (shares.accumulator == 0)
    return fmt::format("An exact sum, rounded in this way, gives the {} tried.",
                       counted(std::ssize(sample.elements), "element"));
  const std::string left =
      fmt::format("what {} sums leave in some order, though no order that was tried gives the same bits",
                  name_of(hypothesis.precision));
  if (const double collapse = std::sqrt(shares.casts / shares.accumulator); collapse > kCollapse) {
    return fmt::format("Converting the operands shrinks the residual {:.0f}-fold, to {}.", collapse, left);
  }
  return fmt::format("The residual is {}.{}", left,
                     is_coarse(hypothesis.precision) ? " A fault no larger than this noise could hide in it." : "");
}

}  // namespace

void add_evidence(const ElementSample& sample, const Fit& fit, const ReplayCheck& proof, Explanation& explanation) {
  const Observed& observed = *sample.observed;
  explanation.evidence.push_back(proof.matches.empty() ? size_evidence(sample, fit, proof)
                                                       : replay_evidence(proof, observed));
  if (fit.hypothesis.epilogue.approximate_activation) {
    explanation.evidence.emplace_back(
        "The activation is right only to about 11 bits of its argument, as with the GPU's tanh.approx.");
  }
  const std::set<Arch> architectures = architectures_of(proof.matches);
  explanation.architectures.assign(architectures.begin(), architectures.end());
  std::vector<std::string> rivals;
  for (const Casts& casts : fit.ties) {
    if (rivals.size() < kMostRivals) rivals.push_back(text_of(casts, observed.formula));
    std::ranges::copy(causes_of(casts, observed), std::back_inserter(explanation.ties));
  }
  if (!rivals.empty())
    explanation.evidence.push_back(fmt::format("The data fits as well if {}.", joined(rivals, "or if")));
  if (std::ranges::all_of(sample.elements, [](const SampledElement& element) {
        return element.value == 0 || std::isnan(element.value);
      })) {
    explanation.ties.push_back(
        cause_for(observed, Tag::unwritten_region, "a kernel that wrote nothing could leave the same values"));
  }
}

}  // namespace ulpbench::explain
