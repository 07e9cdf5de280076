#include "judge/check/noise.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "reference/numbers/format.hpp"

namespace ulpbench::check {
namespace {

/// In fp32 and fp64 no wider accumulator hides the order of a sum, a fast exponential, or tensor cores that cut toward
/// zero, so one rounding counts as several. A running sum of n terms errs as √n/2 roundings do. A rounding to tf32 is
/// 8192 of them, so with at most 256 it stays well beyond every limit.
constexpr double kLeastWideRoundings = 16;
constexpr double kMostWideRoundings = 256;
/// The most roundings allowed for a value that is made from large intermediate ones, such as attention's scores of 100.
constexpr double kMostRoundingsOfValue = 512;
/// Tensor cores cut their sums toward zero: PyTorch's fp32 attention on an H100 is too small by up to half of this.
constexpr double kMostShrinkageInRoundoffs = 32;
/// Operands that are cut to tf32 shrink a product by 1.4 unit roundoffs, and six products in a row by this many.
constexpr double kMostTf32ShrinkageInRoundoffs = 8;

/// Running the reference in fp32 shows roundings that moving the float arguments cannot, such as that of an angle made
/// from an integer position. Another formula for that angle may round twice as often. With a greater relative error
/// than bf16's the run overflowed or stalled, and counts for nothing.
constexpr double kWeightOfFp32Run = std::numbers::sqrt2;
constexpr double kBrokenFp32Run = 0x1p-8;

/// A row whose values change by more than this many roundings is what is left of larger terms that cancel.
constexpr double kCancellingRow = 8;
/// Another formula may cancel where the reference's does not, so any small row may have this many times its own noise.
constexpr double kMostHiddenCancellation = 16;
/// How many rows on each side share their noise. Neighbours have similar terms, as the first queries of attention do.
constexpr std::int64_t kNeighbours = 2;

/// In an output of up to kFewRows rows, every row may cancel by chance. The size of their terms is then taken to be
/// kTermsOverOthers times that of the values in another output whose rows have the same length.
constexpr std::int64_t kFewRows = 16;
constexpr double kTermsOverOthers = 4;
/// An output has vanished if it is all noise, and this small beside the others: a few hundred roundings to fp32.
constexpr double kVanished = 0x1p-16;

constexpr double kFp32Error = kTypicalRoundoff * unit_roundoff({Format::fp32});

struct RowOfRuns {
  double squared_changes = 0;
  double squared_fp32_errors = 0;
  double worst_in_fp32 = 0;

  void operator+=(const RowOfRuns& other) {
    squared_changes += other.squared_changes;
    squared_fp32_errors += other.squared_fp32_errors;
    worst_in_fp32 = std::max(worst_in_fp32, other.worst_in_fp32);
  }
};

/// The variance of rounding to numbers that lie this far apart.
double rounding_variance(double spacing) { return square(spacing) * (1.0 / 12); }

/// The root mean square of a sample. It leaves out negative values if there are others, since those may be a mask's
/// fill.
double usual_size(const Tensor& tensor) {
  constexpr std::int64_t kSample = 1021;
  std::vector<double> positive, negative;
  for (std::int64_t i = 0; i < tensor.size() && is_float(tensor.dtype()); i += (tensor.size() / kSample) | 1) {
    if (const double value = tensor.at(i); std::isnormal(value)) (value > 0 ? positive : negative).push_back(value);
  }
  const std::vector<double>& values = positive.empty() ? negative : positive;
  return values.empty() ? 0 : norm_of(values) / std::sqrt(values.size());
}

double largest_around(const std::vector<double>& of_rows, std::int64_t row) {
  return *std::max_element(of_rows.begin() + std::max<std::int64_t>(row - kNeighbours, 0),
                           of_rows.begin() + std::min(row + kNeighbours + 1, std::ssize(of_rows)));
}

/// The typical relative error of the roundings that `allowance` grants to one value.
double relative_error(const Allowance& allowance) {
  const double wide = std::clamp(std::sqrt(allowance.terms) / 2, kLeastWideRoundings, kMostWideRoundings);
  return kTypicalRoundoff * roundoff_of(allowance.working) * (Precision{allowance.working}.is_narrow() ? 1 : wide);
}

}  // namespace

ULPBENCH_VECTORISED void NoiseModel::load(const Segment& segment, Buffer& changes, Buffer& fp32_errors) const {
  if (sensitivity_.runs > 0) {
    const double* farthest = sensitivity_.farthest.as<double>().data() + segment.first;
    const std::uint8_t* left_out = target_.left_out_of(segment);
    const double per_unit = 1 / target_.unit;
    const double per_move = per_move_;
#pragma omp simd
    for (std::int64_t i = 0; i < segment.count; ++i) {
      const double change = farthest[i] * per_unit * per_move;
      changes[i] = left_out[i] != 0 ? 0 : change;
    }
  } else {
    std::fill_n(changes.begin(), segment.count, 0.0);
  }
  target_.load_difference(in_fp32_ != nullptr ? in_fp32_->values : truth_.values, truth_.values, segment, fp32_errors);
#pragma omp simd
  for (std::int64_t i = 0; i < segment.count; ++i) {
    fp32_errors[i] = std::abs(fp32_errors[i]) < kInfinity ? fp32_errors[i] : 0;
  }
}

NoiseModel::NoiseModel(const Target& target, const Output& truth, const Sensitivity& sensitivity,
                       const Experiments& experiments)
    : target_(target), truth_(truth), baseline_(experiments.baseline()), sensitivity_(sensitivity) {
  const Precision moved = experiments.precision();
  // The largest of n normal values is about √(2 ln n) standard deviations.
  per_move_ = 1 / (kTypicalRoundoff * roundoff_of(moved.format) * (moved.is_narrow() ? 1 : kRoundingsOfWideMove) *
                   std::sqrt(2 * std::log(std::max(sensitivity.runs, 2))));
  // An output in fp64 may lie below fp32's range, and that is no cancellation.
  const bool underflows = moved.format == Format::fp64 && target.unit < smallest_normal(Format::fp32);
  in_fp32_ = underflows ? nullptr : counterpart(baseline_.in_fp32, truth);
  const std::vector<RowOfRuns> rows = sum_rows(target, [&](const Segment& segment) {
    Buffer changes, errors;
    load(segment, changes, errors);
    double squared_changes = 0, squared_errors = 0, worst = 0;
#pragma omp simd reduction(+ : squared_changes, squared_errors) reduction(max : worst)
    for (std::int64_t i = 0; i < segment.count; ++i) {
      squared_changes += square(changes[i]);
      squared_errors += square(errors[i]);
      const double size = std::abs(errors[i]);
      worst = size > worst ? size : worst;
    }
    return RowOfRuns{squared_changes, squared_errors, worst};
  });
  for (const RowOfRuns& row : rows) {
    changes_.push_back(std::sqrt(row.squared_changes));
    fp32_errors_.push_back(std::sqrt(row.squared_fp32_errors));
    worst_in_fp32_.push_back(row.worst_in_fp32);
  }
}

const std::vector<double>& NoiseModel::squared_roundings(Format stored) {
  std::vector<double>& rows = squared_roundings_[stored];
  if (!rows.empty()) return rows;
  return rows = sum_rows(target_, [&](const Segment& segment) {
           const Spacing spacing(stored, target_.unit);
           const std::uint8_t* left_out = target_.left_out_of(segment);
           Buffer values;
           target_.load(segment, values);
           double squares = 0;
#pragma omp simd reduction(+ : squares)
           for (std::int64_t i = 0; i < segment.count; ++i) {
             const double variance = rounding_variance(spacing.at(values[i]));
             squares += left_out[i] != 0 ? 0 : variance;
           }
           return squares;
         });
}

Noise NoiseModel::estimate(const Allowance& allowance) {
  const std::vector<double>& roundings = squared_roundings(allowance.stored);
  Noise noise{.rounding = std::sqrt(total(roundings)),
              .sensitivity = norm_of(changes_),
              .model = this,
              .stored = allowance.stored,
              .of_change = relative_error(allowance),
              .of_value = std::hypot(relative_error_of_any_value(allowance),
                                     kTypicalRoundoff * roundoff_of(format_of(truth_.values.dtype()))),
              .of_fp32_run = weight_of_fp32_run(allowance)};
  for (std::int64_t row = 0; row < target_.rows; ++row) {
    noise.rows.push_back(std::sqrt(roundings[row] + square(noise.of_change * changes_[row]) +
                                   square(noise.of_value * target_.row_norms[row]) +
                                   square(noise.of_fp32_run * fp32_errors_[row])));
    noise.least_in_rows.push_back(noise.of_fp32_run * largest_around(worst_in_fp32_, row));
  }
  noise.norm_of_elements = norm_of(noise.rows);
  raise_small_rows(noise, allowance);
  raise_if_vanished(noise, relative_error(allowance));
  noise.shrinkage =
      roundoff_of(allowance.working) * (allowance.working == Format::tf32          ? kMostTf32ShrinkageInRoundoffs
                                        : Precision{allowance.working}.is_narrow() ? 0
                                                                                   : kMostShrinkageInRoundoffs);
  return noise;
}

/// A few runs estimate one element's noise poorly. So each element gets at least its share of its row's noise, evenly
/// or by its size, and at least the largest error that the reference in fp32 has in the rows around it.
ULPBENCH_VECTORISED double Noise::load(const Segment& segment, const Buffer& values, Buffer& deviations) const {
  const Target& target = model->target_;
  Buffer changes, fp32_errors;
  model->load(segment, changes, fp32_errors);
  const Spacing spacing(stored, target.unit);
  const std::uint8_t* left_out = target.left_out_of(segment);
  const double row_norm = target.row_norms[segment.row];
  const double least = std::max(rows[segment.row] / std::sqrt(target.columns), least_in_rows[segment.row]);
  const double per_size = row_norm > 0 ? rows[segment.row] / row_norm : 0;
  const double per_norm = norm_of_elements > 0 ? 1 / norm_of_elements : 0;
  const double by_change = of_change, by_value = of_value, by_fp32_run = of_fp32_run;
  double fourth_powers = 0;
#pragma omp simd reduction(+ : fourth_powers)
  for (std::int64_t i = 0; i < segment.count; ++i) {
    const double variance = rounding_variance(spacing.at(values[i])) + square(by_change * changes[i]) +
                            square(by_value * values[i]) + square(by_fp32_run * fp32_errors[i]);
    const double own = std::sqrt(left_out[i] != 0 ? 0 : variance);
    fourth_powers += square(square(own * per_norm));
    const double by_size = std::abs(values[i]) * per_size;
    const double share = by_size > least ? by_size : least;
    deviations[i] = own > share ? own : share;
  }
  return fourth_powers;
}

double NoiseModel::weight_of_fp32_run(const Allowance& allowance) const {
  if (norm_of(fp32_errors_) > kBrokenFp32Run * target_.norm) return 0;
  // No wider type can show the errors of fp64, so they are taken as those of fp32, scaled by the ratio of roundoffs.
  return kWeightOfFp32Run * std::min(roundoff_of(allowance.working) / roundoff_of(Format::fp32), 1.0);
}

/// A relative error that every value may have. In fp32 a kernel may round a large intermediate value twice, as in
/// exp(score - log-sum-exp), and then insensitive rows err like typical ones. In 16 bits that is too small to matter.
double NoiseModel::relative_error_of_any_value(const Allowance& allowance) const {
  if (Precision{allowance.working}.is_narrow()) return 0;
  std::vector<double> conditions(target_.rows);
  for (std::int64_t row = 0; row < target_.rows; ++row) {
    conditions[row] = changes_[row] / target_.row_norms[row];
  }
  return std::min(relative_error(allowance) * std::max(typical(std::move(conditions)), 1.0),
                  kMostRoundingsOfValue * kTypicalRoundoff * roundoff_of(allowance.working));
}

/// A row whose terms cancel is small, but has the noise of those terms. So it gets the noise of a typical row or of
/// its neighbours. Attention's dQ has such rows wherever one key has nearly all the weight.
void NoiseModel::raise_small_rows(Noise& noise, const Allowance& allowance) const {
  const double relative = relative_error(allowance);
  const std::vector<double> own = noise.rows;
  const double usual = typical(own);
  const double root_mean_square = norm_of(own) / std::sqrt(target_.rows);
  const double of_others = relative * size_of_larger_outputs() * std::sqrt(target_.columns);
  std::vector<double> granted(target_.rows);
  std::vector<double> of_cancelled_terms;
  for (std::int64_t row = 0; row < target_.rows; ++row) {
    const double around = std::max(usual, largest_around(own, row));
    const double change = std::max(changes_[row], fp32_errors_[row] / kFp32Error);
    const bool cancels = change >= kCancellingRow * target_.row_norms[row];
    const double most = kMostHiddenCancellation * own[row];
    // Cancellation magnifies the errors inside, and not a coarser rounding of the result.
    const double hidden =
        is_coarser(allowance.stored, allowance.working) ? kMostHiddenCancellation * relative * change : most;
    granted[row] = cancels ? kTermsOverOthers * of_others : std::min(of_others, hidden);
    if (cancels && target_.row_norms[row] > 0) of_cancelled_terms.push_back(granted[row]);
    noise.rows[row] =
        std::max({own[row], granted[row], cancels ? std::max(around, root_mean_square) : std::min(around, most)});
  }
  noise.of_cancelled_terms = norm_of(of_cancelled_terms);
  noise.whole = std::max(norm_of(own), norm_of(granted));
  noise.vanishes_beside_others =
      of_others > 0 && norm_of(fp32_errors_) / kFp32Error > kCancellingRow * norm_of(changes_);
}

/// The typical value of other outputs with rows of this length. Zero unless it is larger, and this output has few
/// rows.
double NoiseModel::size_of_larger_outputs() const {
  if (target_.rows == 1 || target_.rows > kFewRows) return 0;
  const double size = size_of_other_outputs(true);
  return size * std::sqrt(target_.compared_count) > target_.norm ? size : 0;
}

/// An output that cancels throughout gets its noise from the size of the other outputs, or else of the arguments.
/// Examples are attention's dQ for one token, and the gradient of a bias before a batch norm.
void NoiseModel::raise_if_vanished(Noise& noise, double relative) const {
  if (2 * std::max(norm_of(fp32_errors_), kRoundingsOfWideMove * kFp32Error * norm_of(changes_)) < target_.norm) return;
  const double others = size_of_other_outputs(false);
  double size = others;
  for (const Tensor& array : baseline_.arguments.arrays()) {
    if (others == 0) size = std::max(size, usual_size(array) / target_.unit);
  }
  if (target_.norm > kVanished * size * std::sqrt(target_.compared_count)) return;
  const double least = kMostHiddenCancellation * relative * size;
  noise.vanishes_beside_others = others > 0;
  noise.of_cancelled_terms = least * std::sqrt(target_.compared_count);
  noise.whole = std::max(noise.whole, noise.of_cancelled_terms);
  for (double& row : noise.rows) row = std::max(row, least * std::sqrt(target_.columns));
}

double NoiseModel::size_of_other_outputs(bool with_such_rows) const {
  double size = 0;
  for (const Output& other : baseline_.truth) {
    const bool has_such_rows =
        other.values.size() > target_.columns && columns_of(other.values.shape()) == target_.columns;
    if (&other != &truth_ && other.is_gradient() == truth_.is_gradient() && (has_such_rows || !with_such_rows))
      size = std::max(size, usual_size(other.values) / target_.unit);
  }
  return size;
}

}  // namespace ulpbench::check
