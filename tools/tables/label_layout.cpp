#include "tools/tables/label_layout.hpp"

#include <algorithm>
#include <cmath>
#include <random>

namespace ulpbench::tools {
namespace {

constexpr double kClash = 1000;
constexpr double kMarkRadius = 6;

struct Candidate {
  PlacedLabel label;
  Point point;
  double cost = 0;  ///< whatever the other labels do
};

Box box_at(Point point) { return {point.x, point.y, point.x, point.y}; }

/// Whether the line from a far label to its point runs through the box, beyond the point's own mark.
bool leader_crosses(const Candidate& candidate, const Box& box) {
  const auto [from, to] = std::pair{candidate.point, candidate.label.anchor};
  return candidate.label.far && std::ranges::any_of(std::initializer_list<double>{0.45, 0.6, 0.75, 0.9}, [&](double t) {
           return box.overlaps(box_at({std::lerp(from.x, to.x, t), std::lerp(from.y, to.y, t)}));
         });
}

std::vector<Candidate> candidates_for(const LabelRequest& request) {
  const auto [x, y] = request.point;
  std::vector<Candidate> candidates;
  const auto add = [&](Point anchor, double share_to_the_left, double top, bool far, double cost) {
    const double left = anchor.x - share_to_the_left * request.width;
    candidates.push_back({{{left, top, left + request.width, top + kLabelHeight}, anchor, far}, request.point, cost});
  };
  for (const double side : {1.0, -1.0}) {
    for (const double rise : {0, -3, 3, -6, 6, -9, 9}) {
      add({x + side * 10, y + rise}, side < 0 ? 1 : 0, y + rise - kLabelHeight / 2, false, std::abs(rise));
    }
    for (const double rise : {0, -7, 7, -14, 14, -21, 21, -28, 28, -36, 36, -44, 44}) {
      add({x + side * 28, y + rise}, side < 0 ? 1 : 0, y + rise - kLabelHeight / 2, true, 20 + std::abs(rise));
    }
  }
  if (request.width < 150) add({x, y - 8}, 0.5, y - 8 - kLabelHeight, false, 4);  // A name, not a sentence.
  add({x - 4, y - 9}, 0, y - 9 - kLabelHeight, false, 8);
  if (request.width < 150) add({x, y + 8}, 0.5, y + 8, false, 5);
  return candidates;
}

double cost_of_surroundings(const Candidate& candidate, std::span<const LabelRequest> requests,
                            std::span<const Box> lines, const Box& area) {
  const Box& box = candidate.label.box;
  double cost =
      box.left < area.left || box.right > area.right || box.top < area.top || box.bottom > area.bottom ? kClash : 0;
  const auto distance_to = [&](Point point) {
    return std::hypot(point.x - candidate.label.anchor.x, point.y - candidate.label.anchor.y);
  };
  for (const LabelRequest& other : requests) {
    const Box mark = box_at(other.point).grown(kMarkRadius);
    if (box.overlaps(mark)) cost += kClash;
    if (leader_crosses(candidate, mark)) cost += 30;
    // A label with no line of its own must be nearest to its own point.
    if (!candidate.label.far && distance_to(other.point) < distance_to(candidate.point)) cost += 60;
  }
  return cost + 25.0 * std::ranges::count_if(lines, [&](const Box& line) { return box.grown(1).overlaps(line); });
}

double cost_between(const Candidate& a, const Candidate& b) {
  Box spaced = a.label.box;
  spaced.left -= 8;
  spaced.right += 8;
  if (spaced.overlaps(b.label.box)) return kClash;
  if (leader_crosses(a, b.label.box) || leader_crosses(b, a.label.box)) return 80;
  const bool same_side = std::abs(a.label.anchor.x - b.label.anchor.x) < 24;
  return same_side && (a.point.y - b.point.y) * (a.label.anchor.y - b.label.anchor.y) < 0 ? 40 : 0;
}

}  // namespace

// Random moves are accepted if they cost less than a falling threshold. The generator's sequence is fixed by the
// standard, so that every machine draws the same picture.
std::vector<PlacedLabel> place_labels(std::span<const LabelRequest> requests, std::span<const Box> lines,
                                      const Box& area) {
  std::vector<std::vector<Candidate>> choices;
  std::vector<Candidate> chosen;
  for (const LabelRequest& request : requests) {
    for (Candidate& candidate : choices.emplace_back(candidates_for(request))) {
      candidate.cost += cost_of_surroundings(candidate, requests, lines, area);
    }
    chosen.push_back(choices.back().front());
  }
  const auto cost_as = [&](std::size_t index, const Candidate& candidate) {
    double cost = candidate.cost;
    for (std::size_t other = 0; other < chosen.size(); ++other)
      cost += other == index ? 0 : cost_between(candidate, chosen[other]);
    return cost;
  };

  constexpr int kRounds = 8000;
  std::mt19937 random;
  for (int round = kRounds; round > 0; --round) {
    const int threshold = 60 * round / kRounds;
    for (std::size_t index = 0; index < chosen.size(); ++index) {
      const Candidate& trial = choices[index][random() % choices[index].size()];
      if (cost_as(index, trial) < cost_as(index, chosen[index]) + threshold) chosen[index] = trial;
    }
  }
  std::vector<PlacedLabel> labels(chosen.size());
  std::ranges::transform(chosen, labels.begin(), &Candidate::label);
  return labels;
}

}  // namespace ulpbench::tools
