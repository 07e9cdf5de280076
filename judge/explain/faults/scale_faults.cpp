// Faults in which a scale is read from the wrong place. With block scales, each segment of K contributes its unscaled
// sum times the two scales, so any other choice of scales can be tried without touching the terms again.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "judge/explain/faults/scale_slips.hpp"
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

struct Misreading {
  bool of_a = false;
  bool of_b = false;
  /// For each segment of K, the one whose scale it takes.
  std::vector<std::int64_t> segments = {};
  /// Null if each line has its own scales.
  std::shared_ptr<const ScaleSlip> lines = {};
  double bits = kSlipBits;

  std::int64_t index(const OperandView& view, std::int64_t length, std::int64_t batch, std::int64_t line,
                     std::int64_t segment) const {
    const BlockScales& blocks = *view.block_scales;
    const std::int64_t first = blocks.index_in(view.matrix(batch), line - line % blocks.lines, 0);
    ScaleCell cell{line % blocks.lines / blocks.block_lines, segments[segment] * length / blocks.block_terms};
    if (lines) cell = lines->source(cell, {blocks.line_blocks, blocks.k_blocks});
    if (cell.row >= blocks.line_blocks || cell.column >= blocks.k_blocks) return -1;
    return first + cell.row * blocks.line_stride + cell.column * blocks.k_stride;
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
      return view.block_scales->at((misread ? reading : proper_).index(view, length_, place.batch, line, segment));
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
    const bool in_blocks = (none.of_a ? formula_.a : formula_.b).block_scales->block_lines > 1;
    const std::string line = !none.of_b ? "row" : !none.of_a ? "column" : "line";
    for (const std::vector<ScaleSlip>& kind :
         {layout_slips(), row_slips(in_blocks ? "block of " + line + "s" : line)}) {
      for (const ScaleSlip& slip : kind) slips.emplace_back(none).lines = std::make_shared<ScaleSlip>(slip);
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
    if (reading.lines) parts.push_back(fmt::format("the scales of {} are {}", whose, reading.lines->text));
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

/// Scales for each row or column: those of other lines are used, or they are indexed along the other axis.
void suspect_line_scales(const ElementSample& sample, Suspicions& suspicions) {
  const Formula& formula = sample.formula();
  const auto varies = [](const OperandView& view) {
    return view.line_scales != nullptr && view.line_scales->values.size() > 1;
  };
  if (!varies(formula.a) && !varies(formula.b)) return;
  const Sums sums = rough_sums(sample, sample.lines);
  const auto energy_of = [&](const ElementSample& scaled) {
    long double energy = 0;
    for (std::size_t at = 0; at < sums.size(); ++at) {
      const long double error = scaled.elements[at].result_of(sums[at]) - scaled.elements[at].value;
      if (std::isfinite(error)) energy += error * error;
    }
    return energy;
  };
  const long double proper = energy_of(sample);
  const auto add = [&](const std::string& detail, const auto& source) {
    ElementSample changed = sample;
    for (SampledElement& element : changed.elements) {
      const Printed scale = formula.scale_at(source(sample.observed->place(element.index)));
      element.scale = scale.value;
      element.scale_radius = scale.radius;
    }
    if (energy_of(changed) * kCollapse >= proper) return;
    suspicions.push_back(
        {{cause_for(*sample.observed, Tag::scale_index, detail)}, std::move(changed), kSlipBits, true});
  };
  for (const bool of_a : {true, false}) {
    if (!varies(of_a ? formula.a : formula.b)) continue;
    for (const ScaleSlip& slip : row_slips(of_a ? "row" : "column")) {
      add(fmt::format("the scales of {} are {}", of_a ? "A" : "B", slip.text), [&](Position place) {
        std::int64_t& line = of_a ? place.row : place.column;
        line = slip.source({line}, {of_a ? formula.m : formula.n, 1}).row;
        return place;
      });
    }
  }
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
