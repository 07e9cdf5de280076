// Hypotheses are tried on a sample: some elements of a result, each with the two lines that should have made it.
// A fault hypothesis is a sample whose lines were fetched, or weighted, the way that the fault would have it.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "judge/explain/formula/activation.hpp"
#include "judge/explain/formula/formula.hpp"

namespace ulpbench::explain {

/// Lines of K terms, one after another.
struct LineSet {
  std::vector<double> values;
  /// The low parts of a split, which `values` includes. Else empty.
  std::vector<double> low;
  /// How far each real value may lie from the one here, as after printing. Empty if all are exact.
  std::vector<double> doubt;
  /// The block scales that `values` includes: for each line, one for each segment of K. Else empty.
  std::vector<double> scales;
  /// For each line, those of OperandView::block_maxima that it runs through.
  std::vector<double> block_maxima;
};

struct LinePair {
  std::shared_ptr<const LineSet> a;
  std::shared_ptr<const LineSet> b;  ///< without values in a sum
  std::int64_t k = 0;
  /// Under a fault, how often each term counts. Null if each counts once.
  std::shared_ptr<const std::vector<double>> weights = {};

  bool has_b() const { return !b->values.empty(); }
};

struct SampledElement {
  std::int64_t index = 0;  ///< among the elements of the Observed
  std::int64_t a_line = 0;
  std::int64_t b_line = 0;
  double value = 0;
  double radius = 0;
  double scale = 1;
  double bias = 0;
  double scale_radius = 0;
  double bias_radius = 0;
  /// Under a fault, this element reads memory outside the files, which was taken to hold zeros.
  bool guessed = false;
  Activation activation = Activation::none;
  /// The value before the activation. NaN where several arguments of the activation give the observed value.
  double unactivated = 0;
  /// How often the sum was added to the result, under a fault. Each time rounds.
  double repeats = 1;

  /// What the result holds, before any rounding, if the accumulator ends at `sum`.
  long double result_of(long double sum) const {
    const long double linear = sum * scale + bias;
    return activation == Activation::none ? linear : activate(static_cast<double>(linear), activation);
  }
  /// The accumulator's final value as the observed value implies it, to within the result's rounding.
  long double implied_sum() const { return (static_cast<long double>(unactivated) - bias) / scale; }
};

struct ElementSample {
  const Observed* observed = nullptr;
  LinePair lines;
  std::vector<SampledElement> elements;

  const Formula& formula() const { return observed->formula; }
  std::size_t size() const { return elements.size(); }
  /// The multiplications that one pass over it takes.
  std::int64_t terms() const { return std::ssize(elements) * lines.k; }
};

/// Gives the offset of each term of a line in the operand's tensor, or -1 outside it.
using LineReader = std::function<void(std::int64_t batch, std::int64_t line, std::span<std::int64_t> offsets)>;

/// Gives the index of the scale that is used for the segment of a line that starts at term `k`, or -1.
using ScaleReader = std::function<std::int64_t(std::int64_t batch, std::int64_t line, std::int64_t k)>;

/// Where a kernel took its operands from and put its results. The default is the proper way.
struct Wiring {
  LineReader a;
  LineReader b;
  /// Which element's value ended up at an index of the result, if any did.
  std::function<std::optional<Position>(std::int64_t index)> source;
  ScaleReader a_scale;
  ScaleReader b_scale;
};

/// How many elements a sample of this formula can afford.
std::int64_t sample_budget(const Formula& formula);

/// Every index if that is affordable. Otherwise a seeded choice that includes the corners.
std::vector<std::int64_t> choose_indices(const Observed& observed);

/// A seeded choice of at most `count` of 0 to `size` - 1, in rising order, one from each of equal stretches.
std::vector<std::int64_t> spread_over(std::int64_t size, std::int64_t count);

ElementSample draw(const Observed& observed, std::span<const std::int64_t> indices, const Wiring& wiring = {});

/// The elements at these indices of `sample.elements`.
ElementSample part_of(const ElementSample& sample, std::span<const std::int64_t> places);

/// A few elements, on which many hypotheses can be tried.
ElementSample probe_of(const ElementSample& sample, std::int64_t count);

std::vector<std::int64_t> indices_of(const ElementSample& sample);
/// Puts indices in rising order, and drops those that repeat.
void sort_and_merge(std::vector<std::int64_t>& indices);

/// A seeded choice of at most `count` of `indices`, in their order.
std::vector<std::int64_t> spread_among(std::span<const std::int64_t> indices, std::int64_t count);

}  // namespace ulpbench::explain
