#include "judge/explain/formula/sample.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include "reference/numbers/format.hpp"

namespace ulpbench::explain {
namespace {

constexpr std::int64_t kMaxElements = 4096;
constexpr std::int64_t kMaxSampleTerms = 1 << 20;

/// Fitting a fault needs this many elements, so long lines get them too, up to this many terms in all.
constexpr std::int64_t kWantedElements = 128;
constexpr std::int64_t kMaxTermsOfLongLines = 1 << 22;
/// Lines that are longer still get this many elements, up to this many terms in all.
constexpr std::int64_t kFewestElements = 4;
constexpr std::int64_t kMaxTermsOfLongestLines = 1 << 24;

/// Copies each line that is asked for once.
class LineCollector {
 public:
  LineCollector(const Formula& formula, const OperandView& view, const LineReader& reader,
                const ScaleReader& scale_reader)
      : view_(view), reader_(reader), scale_reader_(scale_reader), k_(formula.k), segment_(formula.scale_segment()) {}

  /// The line's place in the set.
  std::int64_t add(std::int64_t batch, std::int64_t line) {
    if (view_.values == nullptr) return 0;
    return places_.try_emplace({batch, line}, std::ssize(places_)).first->second;
  }

  std::shared_ptr<const LineSet> read() {
    const bool printed_scales = view_.block_scales && !view_.block_scales->input->radius.empty();
    lines_.values.resize(places_.size() * k_);
    if (!view_.radius.empty() || printed_scales) lines_.doubt.resize(lines_.values.size());
    if (view_.block_scales) lines_.scales.resize(places_.size() * segments());
    outside_.resize(places_.size());
    for (const auto& [which, place] : places_) {
      read_line(which.first, which.second, place);
      const std::span maxima = view_.maxima_along(which.first, which.second);
      lines_.block_maxima.resize(places_.size() * maxima.size());
      std::ranges::copy(maxima, lines_.block_maxima.begin() + place * std::ssize(maxima));
      if (view_.block_scales) scale_line(which.first, which.second, place);
    }
    return std::make_shared<LineSet>(std::move(lines_));
  }

  /// Whether any of the line lay outside the operand.
  bool was_outside(std::int64_t place) const { return !outside_.empty() && outside_[place]; }

 private:
  std::int64_t segments() const { return (k_ + segment_ - 1) / segment_; }

  void read_line(std::int64_t batch, std::int64_t line, std::int64_t place) {
    const std::span values = std::span(lines_.values).subspan(place * k_, k_);
    if (!reader_ && view_.radius.empty()) return view_.read_stored(batch, line, values);
    offsets_.resize(std::min(k_, view_.stored_terms));
    for (std::int64_t k = 0; k < std::ssize(offsets_); ++k) offsets_[k] = view_.offset(batch, line, k);
    if (reader_) reader_(batch, line, offsets_);
    std::ranges::fill(values.subspan(offsets_.size()), 1.0);
    for (std::int64_t k = 0; k < std::ssize(offsets_); ++k) {
      if (offsets_[k] < 0) {
        outside_[place] = true;
        continue;
      }
      values[k] = view_.values->at(offsets_[k]);
      if (!view_.radius.empty()) lines_.doubt[place * k_ + k] = view_.radius[offsets_[k]];
    }
  }

  void scale_line(std::int64_t batch, std::int64_t line, std::int64_t place) {
    const BlockScales& blocks = *view_.block_scales;
    for (std::int64_t segment = 0; segment < segments(); ++segment) {
      const std::int64_t first = segment * segment_;
      const std::int64_t index =
          scale_reader_ ? scale_reader_(batch, line, first) : blocks.index_in(view_.matrix(batch), line, first);
      const double scale = lines_.scales[place * segments() + segment] = blocks.at(index);
      for (std::int64_t at = place * k_ + first; at < place * k_ + std::min(first + segment_, k_); ++at) {
        if (!lines_.doubt.empty() && index >= 0) {
          lines_.doubt[at] =
              lines_.doubt[at] * std::abs(scale) + std::abs(lines_.values[at]) * blocks.input->radius_at(index);
        }
        lines_.values[at] *= scale;
      }
    }
  }

  const OperandView& view_;
  const LineReader& reader_;
  const ScaleReader& scale_reader_;
  std::int64_t k_;
  std::int64_t segment_;
  LineSet lines_;
  std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t> places_;
  std::vector<bool> outside_;
  std::vector<std::int64_t> offsets_;
};

/// Keeps the lines that the elements use, and renumbers them.
std::shared_ptr<const LineSet> used_lines(const std::shared_ptr<const LineSet>& all, std::int64_t k,
                                          std::vector<SampledElement>& elements, std::int64_t SampledElement::* line) {
  if (all->values.empty()) return all;
  const std::int64_t count = std::ssize(all->values) / k;
  std::map<std::int64_t, std::int64_t> places;
  for (const SampledElement& element : elements) places.try_emplace(element.*line, std::ssize(places));
  if (std::ssize(places) == count) return all;
  for (SampledElement& element : elements) element.*line = places[element.*line];
  auto kept = std::make_shared<LineSet>();
  for (const auto plane : {&LineSet::values, &LineSet::doubt, &LineSet::scales, &LineSet::block_maxima}) {
    const std::int64_t length = std::ssize((*all).*plane) / count;
    ((*kept).*plane).resize(places.size() * length);
    for (const auto& [from, to] : places) {
      std::copy_n(((*all).*plane).begin() + from * length, length, ((*kept).*plane).begin() + to * length);
    }
  }
  return kept;
}

/// The activation's argument, or NaN for a value of zero or less, which several arguments give.
double unactivated(double value, Activation activation) {
  if (activation == Activation::none) return value;
  return value > 0 ? static_cast<double>(preimage({value, value}, activation).rising.low) : kNan;
}

}  // namespace

std::int64_t sample_budget(const Formula& formula) {
  const std::int64_t k = std::max<std::int64_t>(formula.k, 1);
  return std::max({std::min(kMaxSampleTerms / k, kMaxElements), std::min(kMaxTermsOfLongLines / k, kWantedElements),
                   std::clamp<std::int64_t>(kMaxTermsOfLongestLines / k, 1, kFewestElements)});
}

std::vector<std::int64_t> spread_over(std::int64_t size, std::int64_t count) {
  count = std::min(count, size);
  std::vector<std::int64_t> chosen(count);
  std::minstd_rand random(size + 1);
  for (std::int64_t at = 0; at < count; ++at) {
    const std::int64_t first = at * size / count;
    chosen[at] = first + static_cast<std::int64_t>(random() % ((at + 1) * size / count - first));
  }
  if (count > 1) chosen.back() = size - 1;
  if (count > 0) chosen.front() = 0;
  return chosen;
}

std::vector<std::int64_t> choose_indices(const Observed& observed) {
  const Formula& formula = observed.formula;
  const std::int64_t budget = sample_budget(formula);
  if (observed.size() <= budget || !observed.positions.empty() || formula.n == 1) {
    return spread_over(observed.size(), budget);
  }
  // In a grid the elements share their lines, which makes conversions and replays cheap.
  const std::int64_t rows = formula.batch * formula.m;
  const auto columns = spread_over(formula.n, std::max(static_cast<std::int64_t>(std::sqrt(budget)), budget / rows));
  std::vector<std::int64_t> indices;
  for (const std::int64_t row : spread_over(rows, budget / std::ssize(columns))) {
    for (const std::int64_t column : columns) indices.push_back(row * formula.n + column);
  }
  return indices;
}

ElementSample draw(const Observed& observed, std::span<const std::int64_t> indices, const Wiring& wiring) {
  const Formula& formula = observed.formula;
  LineCollector a(formula, formula.a, wiring.a, wiring.a_scale);
  LineCollector b(formula, formula.b, wiring.b, wiring.b_scale);
  // A mean or a scaled sum that is stored as an integer may have been rounded up or down, so it gets a radius of 1.
  const bool cut = (formula.has_scale() || formula.has_block_scales()) && !is_float(observed.input.values.dtype());
  ElementSample sample{&observed};
  sample.elements.reserve(indices.size());
  for (const std::int64_t index : indices) {
    const std::optional<Position> place = wiring.source ? wiring.source(index) : observed.place(index);
    if (!place) continue;
    const Printed scale = formula.scale_at(*place);
    const Printed bias = formula.bias_at(*place);
    sample.elements.push_back({.index = index,
                               .a_line = a.add(place->batch, place->row),
                               .b_line = b.add(place->batch, place->column),
                               .value = observed.value(index),
                               .radius = cut ? 1 : observed.radius(index),
                               .scale = scale.value,
                               .bias = bias.value,
                               .scale_radius = scale.radius,
                               .bias_radius = bias.radius,
                               .activation = formula.options.activation,
                               .unactivated = unactivated(observed.value(index), formula.options.activation)});
  }
  sample.lines = {a.read(), b.read(), formula.k};
  for (SampledElement& element : sample.elements)
    element.guessed = a.was_outside(element.a_line) || b.was_outside(element.b_line);
  return sample;
}

ElementSample part_of(const ElementSample& sample, std::span<const std::int64_t> places) {
  ElementSample part{sample.observed, sample.lines};
  for (const std::int64_t place : places) part.elements.push_back(sample.elements[place]);
  part.lines.a = used_lines(sample.lines.a, sample.lines.k, part.elements, &SampledElement::a_line);
  part.lines.b = used_lines(sample.lines.b, sample.lines.k, part.elements, &SampledElement::b_line);
  return part;
}

ElementSample probe_of(const ElementSample& sample, std::int64_t count) {
  const std::int64_t size = std::ssize(sample.elements);
  return size <= count ? sample : part_of(sample, spread_over(size, count));
}

std::vector<std::int64_t> indices_of(const ElementSample& sample) {
  std::vector<std::int64_t> indices(sample.size());
  std::ranges::transform(sample.elements, indices.begin(), &SampledElement::index);
  return indices;
}

void sort_and_merge(std::vector<std::int64_t>& indices) {
  std::ranges::sort(indices);
  indices.erase(std::unique(indices.begin(), indices.end()), indices.end());
}

std::vector<std::int64_t> spread_among(std::span<const std::int64_t> indices, std::int64_t count) {
  std::vector<std::int64_t> chosen = spread_over(std::ssize(indices), count);
  for (std::int64_t& place : chosen) place = indices[place];
  return chosen;
}

}  // namespace ulpbench::explain
