#include "bench/check/noise.hpp"

#include <algorithm>
#include <cmath>

#include "reference/numbers/format.hpp"

namespace ulpbench::check {
namespace {

/// In fp32 and fp64 no wider accumulator hides the order of a sum, a fast exponential, or tensor cores that cut toward
/// zero, so one rounding counts as several. A running sum of n terms errs as √n/2 roundings do. tf32 is 8192 of them,
/// and the most keeps it well beyond every limit.
constexpr double kLeastWideRoundings = 16;
constexpr double kMostWideRoundings = 256;

/// The reference in fp32 shows roundings that no float argument leads to, as of an angle made from an integer position.
/// It is only one draw of them, so it counts double. With a greater relative error than bf16's it overflowed or
/// stalled, and counts for nothing.
constexpr double kWeightOfFp32Run = 2;
constexpr double kBrokenFp32Run = 0x1p-8;

/// A row whose values change by more than this many roundings is what is left of larger terms that cancel.
constexpr double kCancellingRow = 8;
/// Another formula may cancel where the reference's does not, so any small row may have this many times its own noise.
constexpr double kMostHiddenCancellation = 16;
/// On each side. Rows that lie together have like terms, as the first queries of causal attention do.
constexpr std::int64_t kNeighbours = 2;

/// An output has vanished if it is all noise, and this small beside the others: a few hundred roundings to fp32.
constexpr double kVanished = 0x1p-16;
/// The terms that cancelled in it may be this many times as large as the other outputs' values.
constexpr double kTermsOverOthers = 16;

double square(double value) { return value * value; }

/// The median magnitude of a sample.
double usual_size(const Tensor& tensor) {
  constexpr std::int64_t kSample = 1021;
  std::vector<double> sizes;
  for (std::int64_t i = 0; i < tensor.size() && is_float(tensor.dtype()); i += (tensor.size() / kSample) | 1) {
    sizes.push_back(std::abs(tensor.at(i)));
  }
  return median(std::move(sizes));
}

/// A few large values may make up nearly all of a norm, as in a softmax.
NoiseLevel level_of(std::span<const double> deviations) {
  const double norm = norm_of(deviations);
  if (norm == 0) return {};
  double fourth_powers = 0;
  for (const double deviation : deviations) fourth_powers += square(square(deviation / norm));
  return {norm, 1 / fourth_powers};
}

/// The typical relative error of the roundings that `allowance` grants to one value.
double relative_error(const Allowance& allowance) {
  const double wide = std::clamp(std::sqrt(allowance.terms) / 2, kLeastWideRoundings, kMostWideRoundings);
  return kTypicalRoundoff * roundoff_of(allowance.working) * (Precision{allowance.working}.is_narrow() ? 1 : wide);
}

class Estimator {
 public:
  Estimator(const Target& target, const Output& truth, const Sensitivity& sensitivity, const Experiments& experiments)
      : target_(target), truth_(truth), baseline_(experiments.baseline()), changes_(target.values.size()) {
    const Precision moved = experiments.precision();
    // The largest of n normal values is about √(2 ln n) standard deviations.
    const double per_change = kTypicalRoundoff * roundoff_of(moved.format) * target.unit *
                              (moved.is_narrow() ? 1 : kRoundingsOfWideMove) *
                              std::sqrt(2 * std::log(std::max(sensitivity.runs, 2)));
    for (std::size_t i = 0; i < sensitivity.farthest.size(); ++i) {
      if (target.compared[i]) changes_[i] = sensitivity.farthest[i] / per_change;
    }
    const Output* in_fp32 = counterpart(baseline_.in_fp32, truth);
    fp32_errors_ = in_fp32 != nullptr ? errors_of(target, in_fp32->values) : std::vector<double>(changes_.size());
    std::ranges::replace_if(fp32_errors_, [](double error) { return !std::isfinite(error); }, 0.0);
  }

  Noise estimate(const Allowance& allowance) const {
    Noise noise = of_each_element(allowance);
    noise.whole = level_of(noise.elements);
    for (std::int64_t row = 0; row < target_.rows; ++row) {
      noise.rows.push_back(level_of(target_.row(noise.elements, row)));
    }
    raise_small_rows(noise, relative_error(allowance));
    raise_if_vanished(noise, relative_error(allowance));
    // Four runs say little of one element, so it also gets an even part of its row's noise, or a part by its size.
    for (std::int64_t row = 0; row < target_.rows; ++row) {
      const double even = 1 / std::sqrt(target_.columns);
      const double per_size = target_.row_norms[row] > 0 ? 1 / target_.row_norms[row] : 0;
      for (std::int64_t i = row * target_.columns; i < (row + 1) * target_.columns; ++i) {
        const double part = std::max(even, std::abs(target_.values[i]) * per_size);
        noise.elements[i] = std::max(noise.elements[i], part * noise.rows[row].norm);
      }
    }
    return noise;
  }

 private:
  static constexpr double kFp32Error = kTypicalRoundoff * unit_roundoff({Format::fp32});

  Noise of_each_element(const Allowance& allowance) const {
    const double relative = relative_error(allowance);
    // In a narrow format the result's own rounding is counted below. In a wide one it is the last of many.
    const double of_value = std::hypot(Precision{allowance.working}.is_narrow() ? 0 : relative,
                                       kTypicalRoundoff * roundoff_of(format_of(truth_.values.dtype())));
    // No wider run shows the errors of fp64. They are those of fp32, in its smaller unit.
    const double to_working = std::min(roundoff_of(allowance.working) / roundoff_of(Format::fp32), 1.0);
    const bool is_broken = norm_of(fp32_errors_) > kBrokenFp32Run * target_.norm;
    const double of_fp32_run = is_broken ? 0 : kWeightOfFp32Run * to_working;
    Noise noise{.elements = std::vector<double>(changes_.size())};
    for (std::size_t i = 0; i < changes_.size(); ++i) {
      if (!target_.compared[i]) continue;
      const double value = target_.values[i];
      const double rounding = square(ulp_at(value * target_.unit, allowance.stored) / target_.unit) / 12;
      noise.rounding += rounding;
      noise.elements[i] = std::sqrt(rounding + square(relative * changes_[i]) + square(of_value * value) +
                                    square(of_fp32_run * fp32_errors_[i]));
    }
    noise.rounding = std::sqrt(noise.rounding);
    return noise;
  }

  /// A row that cancels holds the noise of its terms, which is that of a usual row or of those next to it. Attention's
  /// dQ does so wherever one key has nearly all the weight.
  void raise_small_rows(Noise& noise, double relative) const {
    std::vector<double> own;
    for (const NoiseLevel& row : noise.rows) own.push_back(row.norm);
    const double usual = median(own);
    const double of_others = relative * size_of_other_outputs() * std::sqrt(target_.columns);
    double squares = 0;
    for (std::int64_t row = 0; row < target_.rows; ++row) {
      const double around =
          std::max(usual, *std::max_element(own.begin() + std::max<std::int64_t>(row - kNeighbours, 0),
                                            own.begin() + std::min(row + kNeighbours + 1, target_.rows)));
      const double in_fp32 = norm_of(target_.row(fp32_errors_, row)) / kFp32Error;
      const double change = std::max(norm_of(target_.row(changes_, row)), in_fp32);
      double& level = noise.rows[row].norm;
      if (change >= kCancellingRow * target_.row_norms[row]) {
        // If all rows cancel, only the other outputs show how large the terms were.
        level = std::max(level, std::min(of_others, kWeightOfFp32Run * relative * in_fp32));
        squares += square(level);
        level = std::max(level, around);
      } else {
        squares += square(level);
        level = std::max(level, std::min(around, kMostHiddenCancellation * level));
      }
    }
    noise.whole.norm = std::sqrt(squares);
  }

  /// At one token, all of attention's dQ is zero. So is the gradient of a bias before a batch norm.
  void raise_if_vanished(Noise& noise, double relative) const {
    if (2 * std::max(norm_of(fp32_errors_), kRoundingsOfWideMove * kFp32Error * norm_of(changes_)) < target_.norm) return;
    const double others = size_of_other_outputs();
    double size = others;
    for (const Tensor& array : baseline_.arguments.arrays()) {
      if (others == 0) size = std::max(size, usual_size(array) / target_.unit);
    }
    if (target_.norm > kVanished * size * std::sqrt(target_.compared_count)) return;
    const double least = kTermsOverOthers * relative * size;
    noise.vanishes_beside_others = others > 0;
    noise.whole.norm = std::max(noise.whole.norm, least * std::sqrt(target_.compared_count));
    for (NoiseLevel& row : noise.rows) row.norm = std::max(row.norm, least * std::sqrt(target_.columns));
  }

  double size_of_other_outputs() const {
    double size = 0;
    for (const Output& other : baseline_.truth) {
      if (&other != &truth_) size = std::max(size, usual_size(other.values) / target_.unit);
    }
    return size;
  }

  const Target& target_;
  const Output& truth_;
  const Baseline& baseline_;
  /// How far each element changes for a relative change of the arguments: its value times its condition number.
  std::vector<double> changes_;
  std::vector<double> fp32_errors_;
};

}  // namespace

Noise estimate_noise(const Target& target, const Output& truth, const Sensitivity& sensitivity,
                     const Experiments& experiments, const Allowance& allowance) {
  return Estimator(target, truth, sensitivity, experiments).estimate(allowance);
}

}  // namespace ulpbench::check
