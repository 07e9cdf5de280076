// Finds the honest arithmetic that best predicts a sample, and the elements that it cannot account for. Best means of
// minimum description length: the bits to describe the residual, plus the bits to state the hypothesis.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "judge/explain/arithmetic/epilogue.hpp"
#include "judge/explain/arithmetic/replays.hpp"

namespace ulpbench::explain {

/// A limit on an element's error, from the noise that the sample shows: the larger of these multiples of its
/// `noise.sigma` and of its `usual()`.
struct NoiseShare {
  double of_sigma = 0;
  double of_usual = 0;
};

struct Hypothesis {
  Casts casts;
  Epilogue epilogue;
  SumPrecision precision = SumPrecision::fp32;
  /// An order that gives all, or nearly all, of the sample bit for bit.
  std::optional<Replay> replay = {};
  /// Set where the sample has less noise than the worst order would give, so that the limits can be tighter.
  std::optional<NoiseShare> noise_share = {};
  /// Set where only a running sum of more than kLongestChain terms errs enough. It is a guess unless a replay matches.
  bool long_chain = false;

  /// The bits that it costs to state this hypothesis, given the types of the files.
  double penalty_bits(const Observed& observed) const;
};

/// A sample's terms under some casts. All epilogues and accumulators with those casts share them.
struct CastTerms {
  CastTerms(const ElementSample& sample, const Casts& applied);

  Casts casts;
  LinePair lines;
  Sums sums;
  std::vector<Profile> profiles;
  /// The most significant bits that a tensor core would have been handed.
  int operand_bits = 0;
};

/// One element under a hypothesis. All of it is in the accumulator's units.
struct Residual {
  long double predicted = 0;
  double distance = 0;  ///< from the prediction to the Target
  double bits = 0;
  double resolution = 0;
  Noise noise;
  double slack = 0;  ///< for printed operands, and for rounding in the scale and the bias
  double limit = 0;  ///< the largest honest distance
  bool replayed = false;

  bool is_misfit() const { return !replayed && distance > limit; }
  /// The distance that the noisiest order typically gives, or more.
  double usual() const { return noise.sigma + noise.drift + noise.cuts + slack; }
};

struct Fit {
  Hypothesis hypothesis;
  std::shared_ptr<const CastTerms> terms;
  std::vector<Residual> residuals = {};
  /// Each element may be within its limit, and all of them together still be too noisy.
  bool too_noisy = false;
  /// Every replay that gives the whole sample bit for bit.
  std::vector<Replay> matches = {};
  /// Other casts that predict it as well.
  std::vector<Casts> ties = {};

  std::int64_t misfits() const;
  bool holds() const { return misfits() == 0 && !too_noisy; }
  /// Whether it holds with an accumulator of fp32 or better.
  bool holds_finely() const { return holds() && !is_coarse(hypothesis.precision); }
  /// Whether some element is beyond its limit once the allowance for the tensor cores' truncation is taken away.
  bool needs_cuts() const;
  /// Whether it needs a long running sum that no replay confirms.
  bool guesses_long_chain() const { return hypothesis.long_chain && matches.empty(); }
  std::vector<double> bits() const;
  /// The description length: the residuals' bits, the hypothesis's penalty, and more for each misfit. Less is better.
  double score(const Observed& observed) const;
};

/// Judges each element under a given hypothesis. `terms`, unless null, are those under its casts.
Fit assess(const ElementSample& sample, const Hypothesis& hypothesis, std::shared_ptr<const CastTerms> terms = {});

/// The finest accumulator that accounts for most of the sample, or else the coarsest that could have been used.
Fit choose_precision(const ElementSample& sample, const std::shared_ptr<const CastTerms>& terms,
                     const Epilogue& epilogue);

/// Whether elements that are this many times their usual distance away are, together, noisier than any order.
/// One element is judged by its limit alone.
bool is_too_noisy(std::span<const double> deviations);

/// A quick fit, as for a suspected fault, tries replays only if sums in fp32 or better do not fit, and never split-K.
enum class Effort { quick, full };

Fit fit_arithmetic(const ElementSample& sample);
/// A quick fit of a sample that a suspected fault has changed. `honest` is the fit before the change.
Fit fit_under_fault(const ElementSample& changed, const Fit& honest);

/// Whether a replay's accumulator gives the element, but for the roundings of a scale.
bool reproduces(const Target& target, const SampledElement& element, long double sum);

/// The bits by which `better` predicts elements better than `worse`.
struct Gain {
  Gain(std::span<const double> worse, std::span<const double> better);

  double bits = 0;
  /// How many of those bits chance could give. `sure` takes them off, unless there is only a handful of elements.
  double by_chance = 0;
  std::int64_t elements = 0;

  double sure() const;
};

/// The sums of the operands as they are stored.
Sums true_sums(const ElementSample& sample, const Fit& fit);

/// Equal elements, as constant operands give, are one piece of evidence and not many.
std::int64_t distinct_elements(const ElementSample& sample, const Fit& fit);

}  // namespace ulpbench::explain
