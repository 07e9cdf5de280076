#include "judge/explain/arithmetic/casting.hpp"

#include <algorithm>
#include <cmath>

#include "reference/gemm/quantiser.hpp"
#include "reference/gemm/scaling.hpp"
#include "reference/numbers/bulk.hpp"
#include "reference/numbers/threads.hpp"

namespace ulpbench::explain {
namespace {

/// Multiplying by a scale's inverse, in place of dividing, moves a value by two fp32 roundings at most.
constexpr double kReachOfScale = 0x1p-22;

ULPBENCH_VECTORISED void narrow(const double* values, float divisor, float* floats, std::int64_t count) {
#pragma omp simd
  for (std::int64_t at = 0; at < count; ++at) floats[at] = static_cast<float>(values[at]) / divisor;
}

ULPBENCH_VECTORISED void widen(const float* floats, double factor, double* values, std::int64_t count) {
#pragma omp simd
  for (std::int64_t at = 0; at < count; ++at) values[at] = floats[at] * factor;
}

ULPBENCH_VECTORISED void cut_to_integers(const double* values, double unit, Cut cut, double* cut_values,
                                         std::int64_t count) {
  for (std::int64_t at = 0; at < count; ++at) {
    const double units = values[at] / unit;
    cut_values[at] = unit * (cut == Cut::nearest       ? std::nearbyint(units)
                             : cut == Cut::down        ? std::floor(units)
                             : cut == Cut::toward_zero ? std::trunc(units)
                                                       : units);
  }
}

/// The casts of one operand, copied to both, so that two Casts compare equal if they treat that operand alike.
Casts side_of(Casts casts, Operand which) {
  if (!casts.changes(which)) return {};
  casts.a = casts.b = casts.of(which);
  return casts;
}

/// Where a block holds both m and -m, the signed m is the earlier.
BlockRange range_of_block(std::span<const double> block, ScaleRule rule) {
  const BlockRange range = block_range(block);
  if (rule != ScaleRule::signed_absmax || range.highest != -range.lowest) return range;
  const auto first =
      std::ranges::find(block, range.highest, [](double value) { return std::abs(static_cast<float>(value)); });
  return first != block.end() && *first > 0 ? BlockRange{0, range.highest} : range;
}

struct Offset {
  Offset(const Conversion& conversion, float lowest, float scale) {
    const Conversion stored{conversion.scaling.format};
    if (conversion.scaling.rule == ScaleRule::offset_of_middle)
      steps = static_cast<float>(largest_finite(conversion.format)) + 1;
    value = convert(lowest + steps * scale, stored);
    origin = conversion.scaling.rounds_late ? lowest : convert(value - steps * scale, stored);
  }

  float origin = 0;  ///< What is taken from a value before it is divided.
  float steps = 0;   ///< From the lowest code to the one that is worth `value`.
  float value = 0;
};

/// The cast of one line, which can be applied to any stretch of it. Libraries take an fp64 through fp32.
class LineCast {
 public:
  /// `side` comes from side_of, and must outlive this. `block_maxima` are those that the line runs through.
  LineCast(std::span<const double> line, const Casts& side, const OperandView& view,
           std::span<const double> block_maxima)
      : side_(side), block_terms_(BlockGrid(side.a.scaling, 1, std::ssize(line), true).block_terms) {
    if (side.fixed_point) {
      const int exponent = exponent_of(range_of(line).largest) + 1 - side.fixed_point->bits;
      fixed_unit_ = power_of_two(std::max(exponent, traits_of(Format::fp64).min_exponent));
    }
    if (!side.has_scales()) return;
    const int lines = side.a.scaling.lines;
    const auto absmax = static_cast<float>(view.range.largest);
    const float tensor_scale = tensor_scale_of(absmax, side.a);
    quantisers_.reserve(piece_count(std::ssize(line), block_terms_));
    for (std::int64_t first = 0; first < std::ssize(line); first += block_terms_) {
      const std::span block = line.subspan(first, std::min(block_terms_, std::ssize(line) - first));
      if (side.a.scaling.has_offset()) {
        const auto [lowest, highest] = std::ranges::minmax(block);
        const BlockRange above_lowest{0, static_cast<float>(highest) - static_cast<float>(lowest)};
        const float scale = quantisers_.emplace_back(side.a, above_lowest, 1).scale();
        offsets_.emplace_back(side.a, static_cast<float>(lowest), scale);
        continue;
      }
      const bool is_own = lines == 1 || block_maxima.empty();
      const BlockRange range = lines == kWhole ? BlockRange{0, absmax}
                               : is_own        ? range_of_block(block, side.a.scaling.rule)
                                               : BlockRange{0, static_cast<float>(block_maxima[first / block_terms_])};
      quantisers_.emplace_back(side.a, range, tensor_scale);
    }
  }

  /// `values` begin at term `start`, and `cast` may be the same. `low`, unless null, receives the low parts of a split.
  void apply(const double* values, std::int64_t count, double* cast, double* low = nullptr,
             std::int64_t start = 0) const {
    for (std::int64_t first = 0, length = 0; first < count; first += length) {
      length = std::min({kStretch, count - first, block_terms_ - (start + first) % block_terms_});
      if (side_.fixed_point) {
        cut_to_integers(values + first, fixed_unit_, side_.fixed_point->cut, cast + first, length);
        continue;
      }
      const std::int64_t block = (start + first) / block_terms_;
      if (!quantisers_.empty() && !side_.is_split()) {
        quantise(block, values + first, cast + first, length);
        continue;
      }
      const double unit = quantisers_.empty() ? 1 : quantisers_[block].scale();
      std::array<float, kStretch> high;
      std::array<float, kStretch> rest;
      narrow(values + first, static_cast<float>(unit), high.data(), length);
      if (side_.is_split()) std::copy_n(high.begin(), length, rest.begin());
      convert_values(std::span(high).first(length), side_.a);
      widen(high.data(), unit, cast + first, length);
      if (!side_.is_split()) continue;
      for (std::int64_t at = 0; at < length; ++at) rest[at] = std::isfinite(high[at]) ? rest[at] - high[at] : 0;
      convert_values(std::span(rest).first(length), side_.a);
      for (std::int64_t at = 0; at < length; ++at) cast[first + at] += rest[at] * unit;
      if (low != nullptr) widen(rest.data(), unit, low + first, length);
    }
  }

  /// Sets `doubt` to how far each cast value may be from ours: the kernel may have cast another value that prints
  /// alike, or straight from fp64, or have multiplied by the scale's inverse. `doubt` comes in as the printed radius.
  void find_doubt(std::span<const double> values, std::span<const double> cast, std::span<double> doubt) const {
    if (side_.fixed_point && side_.fixed_point->cut == Cut::unknown) {
      for (double& radius : doubt) radius += fixed_unit_;
      return;
    }
    const double reach = side_.has_rounded_scales() ? kReachOfScale
                         : side_.fixed_point        ? 0
                                                    : unit_roundoff({Format::fp32});
    std::vector<double> below(values.size());
    std::vector<double> above(values.size());
    for (std::size_t at = 0; at < values.size(); ++at) {
      const bool is_certain = !side_.has_rounded_scales() && static_cast<float>(values[at]) == values[at];
      const double radius = doubt[at] + (is_certain ? 0 : reach * std::abs(values[at]));
      below[at] = values[at] - radius;
      above[at] = values[at] + radius;
    }
    LineCast either = *this;
    if (side_.a.scaling.rule == ScaleRule::min_max) {
      for (BlockQuantiser& quantiser : either.quantisers_) quantiser = quantiser.with_spare_codes();
    }
    for (std::vector<double>* end : {&below, &above}) either.apply(end->data(), std::ssize(*end), end->data());
    for (std::size_t at = 0; at < values.size(); ++at) {
      const double spread = std::max(above[at] - cast[at], cast[at] - below[at]);
      doubt[at] = std::isfinite(spread) ? spread : 0;
    }
  }

 private:
  void quantise(std::int64_t block, const double* values, double* cast, std::int64_t count) const {
    const BlockQuantiser& quantiser = quantisers_[block];
    std::array<float, kStretch> buffer;
    const std::span codes = std::span(buffer).first(count);
    narrow(values, 1, codes.data(), count);
    if (!offsets_.empty()) {
      quantise_with_offset(quantiser, offsets_[block], codes);
      return widen(codes.data(), 1, cast, count);
    }
    quantiser.to_codes(codes);
    const Format decoded = side_.a.scaling.decoded;
    if (decoded != Format::fp64) {
      for (float& code : codes) code *= quantiser.scale();
      convert_values(codes, {decoded});
    }
    widen(codes.data(), decoded == Format::fp64 ? quantiser.scale() : 1, cast, count);
  }

  void quantise_with_offset(const BlockQuantiser& quantiser, Offset offset, std::span<float> values) const {
    const Scaling& scaling = side_.a.scaling;
    for (float& value : values) value -= offset.origin;
    if (scaling.divides_narrowly()) convert_values(values, {scaling.format});
    quantiser.to_codes(values);
    for (float& value : values) value = (value - offset.steps) * quantiser.scale();
    convert_values(values, {scaling.working});
    for (float& value : values) value += offset.value;
    if (side_.a.is_decoded()) convert_values(values, {scaling.decoded});
  }

  const Casts& side_;
  std::int64_t block_terms_;
  double fixed_unit_ = 1;
  std::vector<BlockQuantiser> quantisers_;
  std::vector<Offset> offsets_;  ///< for each of those, if the rule has any
};

LineCast cast_of_line(const LineSet& lines, std::int64_t k, std::int64_t line, const Casts& side,
                      const OperandView& view) {
  const std::int64_t blocks = view.grid ? view.grid->k_blocks : 0;
  return {std::span(lines.values).subspan(line * k, k), side, view,
          std::span(lines.block_maxima).subspan(line * blocks, blocks)};
}

std::shared_ptr<const LineSet> cast_set(const std::shared_ptr<const LineSet>& lines, std::int64_t k, const Casts& side,
                                        const OperandView& view) {
  if (side == Casts{} || lines->values.empty()) return lines;
  auto cast = std::make_shared<LineSet>(*lines);
  if (side.is_split()) cast->low.resize(lines->values.size());
  const bool rounds_twice =
      side.only_converts() && side.a.format != Format::fp32 && !range_of(lines->values).fits(Format::fp32);
  const bool unknown_cut = side.fixed_point && side.fixed_point->cut == Cut::unknown;
  if ((side.has_rounded_scales() && !side.knows_ties) || rounds_twice || unknown_cut)
    cast->doubt.resize(lines->values.size());
  for (std::size_t first = 0; first < lines->values.size(); first += k) {
    const std::span line = std::span(lines->values).subspan(first, k);
    const LineCast line_cast = cast_of_line(*lines, k, static_cast<std::int64_t>(first) / k, side, view);
    line_cast.apply(line.data(), k, &cast->values[first], side.is_split() ? &cast->low[first] : nullptr);
    if (cast->doubt.empty() || side.is_split()) continue;
    line_cast.find_doubt(line, std::span(cast->values).subspan(first, k), std::span(cast->doubt).subspan(first, k));
  }
  return cast;
}

/// One stretch of every line of an operand, under each distinct cast.
class CastStretches {
 public:
  CastStretches(const LineSet& lines, std::int64_t k, Operand which, const OperandView& view,
                std::span<const Casts> candidates)
      : lines_(lines), k_(k), count_(std::ssize(lines.values) / k) {
    for (const Casts& casts : candidates) {
      const Casts side = side_of(casts, which);
      places_.push_back(std::ranges::find(sides_, side) - sides_.begin());
      if (places_.back() == std::ssize(sides_)) sides_.push_back(side);
    }
    for (const Casts& side : sides_) {
      for (std::int64_t line = 0; line < count_; ++line) casts_.push_back(cast_of_line(lines, k, line, side, view));
      stretches_.push_back(std::make_shared<LineSet>());
    }
  }

  void load(std::int64_t first, std::int64_t length) {
    for (std::size_t side = 0; side < sides_.size(); ++side) {
      LineSet& stretch = *stretches_[side];
      const bool split = sides_[side].is_split();
      stretch.values.resize(count_ * length);
      stretch.low.resize(split ? count_ * length : 0);
      for (std::int64_t line = 0; line < count_; ++line) {
        const double* values = &lines_.values[line * k_ + first];
        if (sides_[side] == Casts{}) {
          std::copy_n(values, length, &stretch.values[line * length]);
        } else {
          casts_[side * count_ + line].apply(values, length, &stretch.values[line * length],
                                             split ? &stretch.low[line * length] : nullptr, first);
        }
      }
    }
  }

  std::shared_ptr<const LineSet> under(std::size_t candidate) const { return stretches_[places_[candidate]]; }

 private:
  const LineSet& lines_;
  std::int64_t k_;
  std::int64_t count_;
  std::vector<Casts> sides_;
  std::vector<std::int64_t> places_;
  std::vector<LineCast> casts_;
  std::vector<std::shared_ptr<LineSet>> stretches_;
};

}  // namespace

void cast_line(std::span<double> line, Operand which, const Casts& casts, const OperandView& view,
               std::span<const double> block_maxima) {
  if (!casts.changes(which)) return;
  const Casts side = side_of(casts, which);
  LineCast(line, side, view, block_maxima).apply(line.data(), std::ssize(line), line.data());
}

LinePair cast_lines(const ElementSample& sample, const Casts& casts) {
  const LinePair& lines = sample.lines;
  return {cast_set(lines.a, lines.k, side_of(casts, Operand::a), sample.formula().a),
          cast_set(lines.b, lines.k, side_of(casts, Operand::b), sample.formula().b), lines.k, lines.weights};
}

std::vector<Sums> sums_under(const ElementSample& sample, std::span<const Casts> candidates) {
  const LinePair& lines = sample.lines;
  std::vector<Sums> sums(candidates.size(), Sums(sample.size()));
  if (lines.k == 0) return sums;
  CastStretches a(*lines.a, lines.k, Operand::a, sample.formula().a, candidates);
  CastStretches b(*lines.b, lines.k, Operand::b, sample.formula().b, candidates);
  for (std::int64_t first = 0; first < lines.k; first += kStretch) {
    const std::int64_t length = std::min(kStretch, lines.k - first);
    a.load(first, length);
    b.load(first, length);
    std::shared_ptr<const std::vector<double>> weights;
    if (lines.weights) {
      const std::span stretch = std::span(*lines.weights).subspan(first, length);
      if (std::ranges::count(stretch, 1.0) < length)
        weights = std::make_shared<std::vector<double>>(stretch.begin(), stretch.end());
    }
    for (std::size_t candidate = 0; candidate < candidates.size(); ++candidate) {
      const LinePair stretch{a.under(candidate), b.under(candidate), length, weights};
      for (std::size_t at = 0; at < sample.size(); ++at)
        sums[candidate][at] += sum_of_terms(stretch, sample.elements[at], 0, length);
    }
  }
  return sums;
}

}  // namespace ulpbench::explain
