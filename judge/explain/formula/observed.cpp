// Matches the elements of a given result to those of the formula, or says why its shape does not fit.
#include "judge/explain/formula/formula.hpp"
#include "judge/explain/formula/inputs.hpp"
#include "reference/numbers/broadcast.hpp"

namespace ulpbench::explain {
namespace {

struct ShownAxis {
  std::int64_t shown = 1;
  std::int64_t gap_after = -1;
  std::int64_t whole = 1;
};

/// Axes of length 1 need not agree, since a table of text always has two axes.
std::optional<std::vector<ShownAxis>> match_axes(const Input& result, Shape whole, bool corner) {
  std::vector<ShownAxis> axes;
  axes.reserve(result.values.shape().size());
  for (std::size_t axis = 0; axis < result.values.shape().size(); ++axis) {
    axes.push_back({result.values.shape()[axis], axis < result.gap_after.size() ? result.gap_after[axis] : -1});
  }
  if (axes.size() != whole.size() || (!corner && !is_elided(result))) {
    whole = without_ones(whole);
    std::erase_if(axes, [](const ShownAxis& axis) { return axis.shown == 1; });
    if (corner && axes.size() < whole.size()) axes.insert(axes.begin(), whole.size() - axes.size(), ShownAxis{});
  }
  if (axes.size() != whole.size()) return std::nullopt;
  for (std::size_t at = 0; at < axes.size(); ++at) {
    axes[at].whole = whole[at];
    const bool partial = corner || axes[at].gap_after >= 0;
    if (partial ? axes[at].shown > whole[at] : axes[at].shown != whole[at]) return std::nullopt;
  }
  return axes;
}

std::string ways_to_fit(const Formula& formula, const Input& result) {
  std::string text = result.name.ends_with(":T") ? "Its :T has transposed it" : "A last :T transposes a file";
  if (!formula.options.corner) text += ", and --corner takes a top-left part";
  if (formula.operation == Operation::sum && formula.result_shape.empty()) text += "; --axis names the summed axes";
  return text;
}

}  // namespace

Observed observe(const Formula& formula, const Input& result) {
  const auto axes = match_axes(result, formula.result_shape, formula.options.corner);
  if (!axes && result.values.size() == formula.size() && without_ones(result.values.shape()).size() == 1) {
    throw std::invalid_argument(fmt::format("{} is flat, and the result must be {}. Give its shape, as in FILE:fp32:{}",
                                            label(result, "the result"), text_of(formula.result_shape),
                                            text_of(formula.result_shape)));
  }
  if (!axes) {
    throw std::invalid_argument(fmt::format("{} does not fit: the result must be {}. {}", label(result, "the result"),
                                            text_of(formula.result_shape), ways_to_fit(formula, result)));
  }
  if (result.whole_shape && !formula.options.corner &&
      without_ones(*result.whole_shape) != without_ones(formula.result_shape)) {
    throw std::invalid_argument(fmt::format("{} states the shape {}, but the result must be {}", result.name,
                                            text_of(*result.whole_shape), text_of(formula.result_shape)));
  }
  if (result.values.size() == 0 && formula.size() > 0)
    throw std::invalid_argument(label(result, "the result") + " is empty");
  if (result.values.size() == formula.size()) return {formula, result};
  std::vector<std::int64_t> positions = {0};
  for (const ShownAxis& axis : *axes) {
    std::vector<std::int64_t> longer;
    for (const std::int64_t outer : positions) {
      for (std::int64_t at = 0; at < axis.shown; ++at) {
        const bool past_gap = axis.gap_after >= 0 && at >= axis.gap_after;
        longer.push_back(outer * axis.whole + at + (past_gap ? axis.whole - axis.shown : 0));
      }
    }
    positions = std::move(longer);
  }
  return {formula, result, std::move(positions)};
}

}  // namespace ulpbench::explain
