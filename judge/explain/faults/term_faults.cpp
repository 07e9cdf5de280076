// Turns changes to the terms into a changed sample and into words.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "judge/explain/faults/suspicion.hpp"
#include "judge/explain/faults/term_search.hpp"
#include "judge/explain/report/advice.hpp"
#include "judge/verdict/wording.hpp"

namespace ulpbench::explain {
namespace {

using Changes = std::vector<TermChange>;

bool is_misaligned(const TermChange& change) { return change.a != change.b; }

/// How often each term counts. Moving both factors of a term loses it and repeats another.
std::vector<double> weights_of(const Changes& changes, std::int64_t k) {
  std::vector<double> weights(k, 1);
  for (const TermChange& change : changes) {
    if (is_misaligned(change)) continue;
    change.for_each_range(k, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t term = begin; term < end; ++term) {
        weights[term] += change.is_moved() ? -1 : change.weight - 1;
        if (change.is_moved()) weights[change.a.of(term, k)] += 1;
      }
    });
  }
  return weights;
}

std::shared_ptr<const LineSet> moved(const std::shared_ptr<const LineSet>& lines, std::int64_t k,
                                     const Changes& changes, Source TermChange::* operand) {
  std::shared_ptr<LineSet> copy;
  for (const TermChange& change : changes) {
    if (!is_misaligned(change) || change.*operand == Source{}) continue;
    if (!copy) copy = std::make_shared<LineSet>(*lines);
    for (const auto plane : {&LineSet::values, &LineSet::doubt}) {
      for (std::size_t first = 0; first < ((*lines).*plane).size(); first += k) {
        for (std::int64_t term = change.begin; term < change.end; ++term)
          ((*copy).*plane)[first + term] = ((*lines).*plane)[first + (change.*operand).of(term, k)];
      }
    }
  }
  return copy ? copy : lines;
}

class Wording {
 public:
  Wording(const ElementSample& sample, const Fit& honest)
      : observed_(*sample.observed),
        k_(sample.lines.k),
        are_equal_(std::ranges::all_of(
            honest.terms->profiles, [&](const Profile& terms) { return terms.is_constant() && terms.count == k_; })) {}

  std::vector<Cause> causes(const Changes& changes, const std::vector<double>& weights) const {
    std::map<Tag, std::vector<std::string>> details;
    std::vector<Tag> tags;
    const auto add = [&](Tag tag, std::string detail) {
      if (details[tag].empty()) tags.push_back(tag);
      details[tag].push_back(std::move(detail));
    };
    for (const TermChange& change : changes) {
      if (is_misaligned(change)) add(Tag::misaligned_terms, misaligned(change));
    }
    std::map<double, std::vector<std::int64_t>> by_weight;
    for (std::int64_t term = 0; term < k_; ++term) {
      if (weights[term] != 1) by_weight[weights[term]].push_back(term);
    }
    for (const auto& [weight, terms] : by_weight) {
      const std::string subject = fmt::format("{} of {} {}", which(terms), extent(), terms.size() == 1 ? "is" : "are");
      if (weight == 0) {
        add(Tag::missing_terms, subject + " missing");
      } else if (weight > 1 && weight == std::round(weight)) {
        add(Tag::repeated_terms,
            subject + (weight == 2 ? " counted twice" : fmt::format(" counted {:g} times", weight)));
      } else {
        add(observed_.formula.has_block_scales() ? Tag::scale_index : Tag::scaled,
            fmt::format("{} multiplied by {:.6g}", subject, weight));
      }
    }
    std::vector<Cause> found;
    for (std::size_t at = 0; at < std::min(tags.size(), kMostCauses); ++at)
      found.push_back(cause_for(observed_, tags[at], shortened(details[tags[at]])));
    return found;
  }

 private:
  std::string extent() const {
    return fmt::format("{} {}", observed_.formula.operation == Operation::gemm ? "K =" : "the", k_);
  }

  std::string which(std::span<const std::int64_t> terms) const {
    return are_equal_ ? counted(std::ssize(terms), "term") + " (all are equal, so which is unknown)"
                      : listed("term", terms);
  }

  std::string misaligned(const TermChange& change) const {
    const bool moves_a = change.a != Source{};
    const Source& source = moves_a ? change.a : change.b;
    const std::string from = source.cycle > 0 ? fmt::format("its first {} terms each time", source.cycle)
                                              : fmt::format("{} {}", counted(std::abs(source.shift), "term"),
                                                            source.shift < 0 ? "earlier" : "later");
    return fmt::format("for terms {} to {} of {}, {} is taken from {}", change.begin, change.end - 1, extent(),
                       moves_a ? "A" : "B", from);
  }

  const Observed& observed_;
  std::int64_t k_;
  bool are_equal_;
};

}  // namespace

void suspect_terms(const ElementSample& sample, const Fit& honest, Suspicions& suspicions) {
  const std::int64_t k = sample.lines.k;
  for (const Changes& changes : search_terms(sample, honest)) {
    std::vector<double> weights = weights_of(changes, k);
    const bool is_uniform = std::ranges::count(weights, weights.front()) == k;
    if (is_uniform && std::ranges::none_of(changes, is_misaligned)) continue;
    Suspicion suspicion{
        .causes = Wording(sample, honest).causes(changes, weights), .sample = sample, .reweights = true};
    for (const TermChange& change : changes) suspicion.parameter_bits += change.bits(k);
    LinePair& lines = suspicion.sample.lines;
    lines.a = moved(lines.a, k, changes, &TermChange::a);
    lines.b = moved(lines.b, k, changes, &TermChange::b);
    lines.weights = std::make_shared<std::vector<double>>(std::move(weights));
    suspicions.push_back(std::move(suspicion));
  }
}

}  // namespace ulpbench::explain
