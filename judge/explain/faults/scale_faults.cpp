// Faults in which a scale is read from the wrong place. With block scales, each segment of K contributes its unscaled
// sum times the two scales, so any other choice of scales can be tried without touching the terms again.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "judge/explain/faults/suspicion.hpp"
#include "judge/explain/report/advice.hpp"
#include "judge/explain/thresholds.hpp"
#include "judge/verdict/wording.hpp"

namespace ulpbench::explain {
namespace {

constexpr std::int64_t kMaxElements = 256;
constexpr std::int64_t kMaxFreeSegments = 128;
constexpr std::int64_t kMaxPeriod = 128;
constexpr int kMaxRounds = 4;
/// The bits that it takes to name one of a few hundred mistakes in an index.
constexpr double kSlipBits = 8;

enum class LineSlip { none, first, previous, next, transposed, untransposed };

struct Misreading {
  bool of_a = false;
  bool of_b = false;
  /// For each segment of K, the one whose scale it takes.
  std::vector<std::int64_t> segments = {};
  LineSlip lines = LineSlip::none;
  double bits = kSlipBits;

  std::int64_t index(const OperandView& view, std::int64_t length, std::int64_t batch, std::int64_t line,
                     std::int64_t segment) const {
    const BlockScales& blocks = *view.block_scales;
    const std::int64_t first = blocks.index_in(view.matrix(batch), line - line % blocks.lines, 0);
    std::int64_t group = line % blocks.lines / blocks.block_lines;
    std::int64_t block = segments[segment] * length / blocks.block_terms;
    if (lines == LineSlip::first) group = 0;
    if (lines == LineSlip::previous) group = std::max<std::int64_t>(group - 1, 0);
    if (lines == LineSlip::next) group = std::min(group + 1, blocks.line_blocks - 1);
    if (lines == LineSlip::transposed) {
      const std::int64_t place = block * blocks.line_blocks + group;
      group = place / blocks.k_blocks;
      block = place % blocks.k_blocks;
    } else if (lines == LineSlip::untransposed) {
      const std::int64_t place = group * blocks.k_blocks + block;
      group = place % blocks.line_blocks;
      block = place / blocks.line_blocks;
    }
    return first + group * blocks.line_stride + block * blocks.k_stride;
  }
};

class ScaleSearch {
 public:
  explicit ScaleSearch(const ElementSample& sample)
      : sample_(sample),
        formula_(sample.formula()),
        length_(formula_.scale_segment()),
        count_((formula_.k + length_ - 1) / length_) {
    proper_.segments = spread_over(count_, count_);
    for (const std::int64_t at : spread_over(std::ssize(sample.elements), kMaxElements)) {
      const SampledElement& element = sample.elements[at];
      if (!std::isfinite(element.implied_sum())) continue;
      Row& row =
          rows_.emplace_back(Row{sample.observed->place(element.index), static_cast<double>(element.implied_sum())});
      for (std::int64_t segment = 0; segment < count_; ++segment) {
        const double scale = scale_of(proper_, row.place, segment);
        const double sum =
            sum_of_terms(sample.lines, element, segment * length_, std::min((segment + 1) * length_, formula_.k));
        row.parts.push_back(scale == 0 ? 0 : sum / scale);
      }
    }
  }

  void add_suspicions(Suspicions& suspicions) const {
    const double proper = energy_of(proper_);
    for (const auto& [of_a, of_b] : {std::pair{true, false}, std::pair{false, true}, std::pair{true, true}}) {
      if ((of_a && !formula_.a.block_scales) || (of_b && !formula_.b.block_scales)) continue;
      const std::vector<Misreading> slips = usual_slips({of_a, of_b, proper_.segments});
      std::vector<double> energies(slips.size());
      std::ranges::transform(slips, energies.begin(), [&](const Misreading& slip) { return energy_of(slip); });
      const auto best = std::ranges::min_element(energies);
      const Misreading& slip = slips[best - energies.begin()];
      if (*best * kCollapse < proper) suspicions.push_back(suspicion_of(slip));
      if (count_ > kMaxFreeSegments) continue;
      const Misreading free = descend(slip);
      if (energy_of(free) * kCollapse < std::min(*best, proper)) suspicions.push_back(suspicion_of(free));
    }
  }

 private:
  struct Row {
    Position place;
    double observed = 0;
    std::vector<double> parts = {};
  };

  double scale_of(const Misreading& reading, Position place, std::int64_t segment) const {
    const auto one = [&](const OperandView& view, std::int64_t line, bool misread) {
      if (!view.block_scales) return 1.0;
      return view.block_scales->input->values.at(
          (misread ? reading : proper_).index(view, length_, place.batch, line, segment));
    };
    return one(formula_.a, place.row, reading.of_a) * one(formula_.b, place.column, reading.of_b);
  }

  double residual_of(const Misreading& reading, const Row& row) const {
    double left = row.observed;
    for (std::int64_t segment = 0; segment < count_; ++segment)
      left -= row.parts[segment] * scale_of(reading, row.place, segment);
    return left;
  }

  double energy_of(const Misreading& reading) const {
    double energy = 0;
    for (const Row& row : rows_) energy += std::pow(residual_of(reading, row), 2);
    return energy;
  }

  /// The common mistakes in indexing the scales. The first entry is the right indexing.
  std::vector<Misreading> usual_slips(const Misreading& none) const {
    std::vector<Misreading> slips = {none};
    const auto add = [&](const auto& source) {
      for (std::int64_t& segment : slips.emplace_back(none).segments)
        segment = std::clamp<std::int64_t>(source(segment), 0, count_ - 1);
    };
    for (std::int64_t period = 1; period < count_ && period <= kMaxPeriod; ++period) {
      if (count_ % period == 0 || bits_needed(period) == 1 || 2 * period == count_ + 1)
        add([&](std::int64_t at) { return at % period; });
    }
    for (const std::int64_t shift : {-1, 1}) {
      add([&](std::int64_t at) { return at + shift; });
      add([&](std::int64_t at) { return (at + shift + count_) % count_; });
    }
    for (const std::int64_t factor : {2, 4}) {
      add([&](std::int64_t at) { return at / factor; });
      add([&](std::int64_t at) { return at * factor; });
    }
    add([&](std::int64_t) { return count_ - 1; });
    for (const LineSlip lines :
         {LineSlip::first, LineSlip::previous, LineSlip::next, LineSlip::transposed, LineSlip::untransposed}) {
      slips.emplace_back(none).lines = lines;
    }
    return slips;
  }

  /// Coordinate descent: gives each segment of K in turn the scale that leaves the least residual.
  Misreading descend(Misreading reading) const {
    std::vector<double> left(rows_.size());
    std::ranges::transform(rows_, left.begin(), [&](const Row& row) { return residual_of(reading, row); });
    const std::vector<std::int64_t> start = reading.segments;
    for (int round = 0; round < kMaxRounds; ++round) {
      const std::vector<std::int64_t> before = reading.segments;
      for (std::int64_t segment = 0; segment < count_; ++segment) choose_source(segment, reading, left);
      if (reading.segments == before) break;
    }
    for (std::int64_t segment = 0; segment < count_; ++segment)
      reading.bits += reading.segments[segment] == start[segment] ? 0 : 2 * std::log2(count_);
    return reading;
  }

  void choose_source(std::int64_t segment, Misreading& reading, std::vector<double>& left) const {
    const auto part = [&](std::size_t at) {
      return rows_[at].parts[segment] * scale_of(reading, rows_[at].place, segment);
    };
    std::pair best{std::inner_product(left.begin(), left.end(), left.begin(), 0.0), reading.segments[segment]};
    for (std::size_t at = 0; at < rows_.size(); ++at) left[at] += part(at);
    for (reading.segments[segment] = 0; reading.segments[segment] < count_; ++reading.segments[segment]) {
      double energy = 0;
      for (std::size_t at = 0; at < rows_.size() && energy < best.first; ++at)
        energy += std::pow(left[at] - part(at), 2);
      if (energy < best.first) best = {energy, reading.segments[segment]};
    }
    reading.segments[segment] = best.second;
    for (std::size_t at = 0; at < rows_.size(); ++at) left[at] -= part(at);
  }

  std::string text_of(const Misreading& reading) const {
    const std::string_view whose = reading.of_a && reading.of_b ? "A and B" : reading.of_a ? "A" : "B";
    std::vector<std::string> parts;
    if (reading.lines == LineSlip::transposed || reading.lines == LineSlip::untransposed) {
      parts.push_back(fmt::format("the scales of {} are read transposed", whose));
    } else if (reading.lines != LineSlip::none) {
      const std::string_view which = reading.lines == LineSlip::first  ? "first"
                                     : reading.lines == LineSlip::next ? "next"
                                                                       : "previous";
      parts.push_back(fmt::format("the scales of {} are those of the {} block of {}", whose, which,
                                  !reading.of_b   ? "rows"
                                  : !reading.of_a ? "columns"
                                                  : "lines"));
    }
    std::vector<std::int64_t> wrong;
    std::vector<std::int64_t> sources;
    for (std::int64_t segment = 0; segment < count_; ++segment) {
      if (reading.segments[segment] == segment) continue;
      wrong.push_back(segment);
      sources.push_back(reading.segments[segment]);
    }
    sort_and_merge(sources);
    if (!wrong.empty()) {
      parts.push_back(fmt::format("of K's blocks of {} terms, {} {} the scales of {} from {}", length_,
                                  listed("block", wrong), wrong.size() == 1 ? "takes" : "take", whose,
                                  listed("block", sources)));
    }
    return joined(parts);
  }

  Suspicion suspicion_of(const Misreading& reading) const {
    const auto reader = [&](const OperandView& view) -> ScaleReader {
      return [&](std::int64_t batch, std::int64_t line, std::int64_t k) {
        return reading.index(view, length_, batch, line, k / length_);
      };
    };
    const Wiring wiring{.a_scale = reading.of_a ? reader(formula_.a) : nullptr,
                        .b_scale = reading.of_b ? reader(formula_.b) : nullptr};
    return {{cause_for(*sample_.observed, Tag::scale_index, text_of(reading))},
            draw(*sample_.observed, indices_of(sample_), wiring),
            reading.bits,
            true};
  }

  const ElementSample& sample_;
  const Formula& formula_;
  std::int64_t length_;
  std::int64_t count_;
  Misreading proper_;
  std::vector<Row> rows_;
};

/// Scales for each row or column: only the first is used, or they are indexed along the other axis.
void suspect_line_scales(const ElementSample& sample, Suspicions& suspicions) {
  const Formula& formula = sample.formula();
  const auto varies = [](const OperandView& view) {
    return view.line_scales != nullptr && view.line_scales->values.size() > 1;
  };
  const auto add = [&](const std::string& detail, const auto& source) {
    ElementSample changed = sample;
    for (SampledElement& element : changed.elements) {
      const Printed scale = formula.scale_at(source(sample.observed->place(element.index)));
      element.scale = scale.value;
      element.scale_radius = scale.radius;
    }
    suspicions.push_back(
        {{cause_for(*sample.observed, Tag::scale_index, detail)}, std::move(changed), kNaturalFactorBits, true});
  };
  if (varies(formula.a))
    add("the first scale of A is used for every row",
        [](Position place) { return Position{place.batch, 0, place.column}; });
  if (varies(formula.b))
    add("the first scale of B is used for every column",
        [](Position place) { return Position{place.batch, place.row, 0}; });
  if (varies(formula.a) && varies(formula.b))
    add("only the first scales of A and B are used", [](Position place) { return Position{place.batch}; });
  if ((varies(formula.a) || varies(formula.b)) && formula.m == formula.n) {
    add("the scales of rows are applied to columns, and the reverse",
        [](Position place) { return Position{place.batch, place.column, place.row}; });
  }
}

}  // namespace

void suspect_scale_index(const ElementSample& sample, Suspicions& suspicions) {
  suspect_line_scales(sample, suspicions);
  if (sample.formula().has_block_scales()) ScaleSearch(sample).add_suspicions(suspicions);
}

}  // namespace ulpbench::explain
