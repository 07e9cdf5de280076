#include "judge/audit/sizes/common.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <optional>
#include <set>

namespace ulpbench::audit {
namespace {

constexpr std::size_t kMostClauses = 6;
/// A clause is stated only if the failing calls would all meet it by chance less often than this.
constexpr double kChance = 2e-4;
constexpr std::int64_t kUsualTile = 64;
/// A range of remainders is stated only from this many values, since fewer often share one by chance.
constexpr std::size_t kValuesForRange = 8;
constexpr std::int64_t kLargestTile = 256;

struct Clause {
  std::string words;
  std::function<bool(const CallFacts&)> holds;
  double draws = 0;                      ///< independent failing calls that bear on it
  std::optional<std::size_t> axis = {};  ///< the size that the clause is about, if any
};

void add_size_clauses(std::vector<Clause>& clauses, const SizeName& axis, std::size_t index,
                      std::span<const CallFacts> failing, Sampling sampling) {
  const auto of = [index](const CallFacts& call) { return call.sizes[index]; };
  std::set<std::int64_t> values;
  for (const CallFacts& call : failing) values.insert(of(call));
  const double draws = std::max(sampling.draws, static_cast<double>(values.size() - 1));
  const std::int64_t least = *values.begin();
  const std::int64_t most = *values.rbegin();
  if (least == most) {
    // If all failures share one long extent, it may be the only long one that was drawn, so no clause names it.
    if (least > kUsualTile && !axis.is_listed) return;
    clauses.push_back({fmt::format("{} is {}", axis.name, least), [=](auto& s) { return of(s) == least; }, draws});
    return;
  }
  for (std::int64_t tile = 2; tile <= kLargestTile && !axis.is_listed; tile *= 2) {
    if (tile > most || (tile > kUsualTile && values.size() < sampling.values_for_large_tile)) break;
    std::set<std::int64_t> remainders;
    for (const std::int64_t value : values) remainders.insert(value % tile);
    const std::int64_t low = *remainders.begin();
    const std::int64_t high = *remainders.rbegin();
    if (low > 0) {
      clauses.push_back(
          {tile == 2 ? fmt::format("{} is odd", axis.name) : fmt::format("{} is no multiple of {}", axis.name, tile),
           [=](auto& s) { return of(s) % tile != 0; }, draws});
    }
    if (low != high && values.size() < kValuesForRange) continue;
    if (2 * (high - low + 1) > tile) continue;  // Most remainders fail, and the rest may not have been drawn.
    const std::string range = low == high ? std::to_string(low) : fmt::format("from {} to {}", low, high);
    clauses.push_back({fmt::format("{} mod {} is {}", axis.name, tile, range),
                       [=](auto& s) { return of(s) % tile >= low && of(s) % tile <= high; }, draws});
  }
  clauses.push_back({fmt::format("{} >= {}", axis.name, least), [=](auto& s) { return of(s) >= least; }, draws});
  clauses.push_back({fmt::format("{} <= {}", axis.name, most), [=](auto& s) { return of(s) <= most; }, draws});
  if (!axis.is_listed) {
    clauses.push_back({fmt::format("{} is no power of two", axis.name),
                       [=](auto& s) { return !std::has_single_bit(static_cast<std::uint64_t>(of(s))); }, draws});
  }
}

/// All the clauses that every failing call meets.
std::vector<Clause> shared_clauses(std::span<const SizeName> names, std::span<const CallFacts> failing,
                                   Sampling sampling) {
  std::vector<Clause> clauses;
  for (const std::string& trait : failing.front().traits) {
    clauses.push_back({trait, [&trait](auto& s) { return std::ranges::count(s.traits, trait) > 0; }, sampling.draws});
  }
  for (std::size_t axis = 0; axis < names.size(); ++axis) {
    const std::size_t first = clauses.size();
    add_size_clauses(clauses, names[axis], axis, failing, sampling);
    for (Clause& clause : std::span(clauses).subspan(first)) clause.axis = axis;
  }
  std::erase_if(clauses, [&](const Clause& clause) { return !std::ranges::all_of(failing, clause.holds); });
  return clauses;
}

/// A significance test, on the calls that differ from a failing one only in the clause's extent. Some share of those
/// that meet the clause fail. Returns the chance that all the others would pass if they failed at the same rate.
double chance_among_neighbours(const Clause& clause, std::span<const CallFacts> failing,
                               std::span<const CallFacts> passing) {
  if (!clause.axis) return 1;
  const std::size_t axis = *clause.axis;
  const auto rest_of = [&](Shape sizes) {
    sizes[axis] = 0;
    return sizes;
  };
  std::set<Shape> rests;
  std::set<std::int64_t> inside;
  std::set<std::int64_t> outside;
  for (const CallFacts& call : failing) {
    rests.insert(rest_of(call.sizes));
    inside.insert(call.sizes[axis]);
  }
  const auto failed = static_cast<double>(inside.size());
  for (const CallFacts& call : passing) {
    if (rests.contains(rest_of(call.sizes))) (clause.holds(call) ? inside : outside).insert(call.sizes[axis]);
  }
  return std::pow(1 - failed / static_cast<double>(inside.size() + 1), static_cast<double>(outside.size()));
}

}  // namespace

std::string what_is_common(std::span<const SizeName> names, std::span<const CallFacts> failing,
                           std::span<const CallFacts> passing, Sampling sampling) {
  const std::vector<Clause> clauses = shared_clauses(names, failing, sampling);
  std::vector<CallFacts> unexplained(passing.begin(), passing.end());
  std::vector<std::string_view> chosen;
  while (chosen.size() < kMostClauses && !unexplained.empty()) {
    const Clause* best = nullptr;
    double best_share = 1;
    for (const Clause& clause : clauses) {
      // Adding 1 to both counts keeps a handful of passing calls from giving a share of zero.
      const double share = static_cast<double>(std::ranges::count_if(unexplained, clause.holds) + 1) /
                           static_cast<double>(unexplained.size() + 1);
      if (share < best_share && (std::pow(share, clause.draws) < kChance ||
                                 chance_among_neighbours(clause, failing, unexplained) < kChance)) {
        best = &clause;
        best_share = share;
      }
    }
    if (best == nullptr) break;
    chosen.push_back(best->words);
    std::erase_if(unexplained, std::not_fn(best->holds));
  }
  const std::size_t calls = failing.size() + unexplained.size();
  if (chosen.empty()) return fmt::format("in {} of {} calls, with nothing clearly in common", failing.size(), calls);
  return fmt::format("only where {}; {} of {} such calls failed", fmt::join(chosen, " and "), failing.size(), calls);
}

}  // namespace ulpbench::audit
