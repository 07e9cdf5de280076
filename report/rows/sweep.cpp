#include "report/rows/sweep.hpp"

#include <algorithm>
#include <unordered_map>

#include "report/rows/text.hpp"

namespace ulpbench::report {
namespace {

constexpr std::size_t kShortestSweep = 5;

std::string key_without_shape(const Row& row) {
  Row any_shape = row;
  any_shape.shape.clear();
  if (row.dist != "inputs") any_shape.input_hash.reset();
  return problem_key(any_shape);
}

/// The longest sweep that starts at the first of these problems.
Sweep leading_sweep(std::span<const RowGroup> problems) {
  Sweep single{{problems.front()}};
  if (problems.size() < kShortestSweep) return single;
  const auto first = extents_of(problems[0].front()->shape);
  const auto second = extents_of(problems[1].front()->shape);
  if (first.size() != second.size() || first == second) return single;
  const std::size_t changing = std::ranges::mismatch(first, second).in1 - first.begin();

  Sweep sweep;
  sweep.letter = changing + 1 == first.size() ? presentation_of(problems[0].front()->op).last_extent_name : 'n';
  for (std::size_t axis = 0; axis < first.size(); ++axis) {
    sweep.pattern += axis > 0 ? "x" : "";
    sweep.pattern += first[axis] == second[axis] ? std::to_string(first[axis]) : std::string(1, sweep.letter);
  }
  for (const RowGroup& problem : problems) {
    const auto extents = extents_of(problem.front()->shape);
    bool fits = extents.size() == first.size();
    for (std::size_t axis = 0; fits && axis < first.size(); ++axis) {
      fits = extents[axis] == (first[axis] == second[axis] ? first[axis] : extents[changing]);
    }
    if (!fits) break;
    sweep.problems.push_back(problem);
    sweep.extents.push_back(extents[changing]);
  }
  return sweep.problems.size() < kShortestSweep ? single : sweep;
}

}  // namespace

RowGroup pointers_to(std::span<const Row> rows) {
  RowGroup pointers;
  for (const Row& row : rows) pointers.push_back(&row);
  return pointers;
}

std::vector<RowGroup> group_rows(const RowGroup& rows, const std::function<std::string(const Row&)>& key_of) {
  std::vector<RowGroup> groups;
  std::unordered_map<std::string, std::size_t> index_of;
  for (const Row* row : rows) {
    const auto [entry, is_new] = index_of.try_emplace(key_of(*row), groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(row);
  }
  return groups;
}

std::vector<Sweep> find_sweeps(const RowGroup& rows) {
  std::vector<Sweep> sweeps;
  for (const RowGroup& family : group_rows(rows, key_without_shape)) {
    const std::vector<RowGroup> problems = group_rows(family, io::problem_key);
    for (std::size_t done = 0; done < problems.size(); done += sweeps.back().problems.size()) {
      sweeps.push_back(leading_sweep(std::span(problems).subspan(done)));
    }
  }
  return sweeps;
}

}  // namespace ulpbench::report
