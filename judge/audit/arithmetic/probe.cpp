#include "judge/audit/arithmetic/probe.hpp"

#include <cmath>
#include <cstring>
#include <map>

namespace ulpbench::audit {
namespace {

/// More experiments in a call would hardly shorten a search.
constexpr std::int64_t kMostExperiments = 128;

double factor_in(int operand, const Term& term) { return operand == 0 ? term.a : term.b; }

/// How many of the first experiments agree on this operand wherever two of them have a term.
std::size_t count_sharing(std::span<const Experiment> experiments, int operand) {
  std::map<std::int64_t, double> line;
  for (std::size_t i = 0; i < experiments.size(); ++i) {
    for (const Term& term : experiments[i].terms) {
      const double value = factor_in(operand, term);
      if (line.emplace(term.k, value).first->second != value || !std::isfinite(value)) return i;
    }
  }
  return experiments.size();
}

}  // namespace

bool Experiment::accepts(double result) const { return std::abs(result - expected) <= tolerance * std::abs(expected); }

std::int64_t Probe::room(int operand) const { return std::min(extents().lines(operand), kMostExperiments); }

std::int64_t Probe::place_of(int operand, std::int64_t index, std::int64_t count) const {
  return count == 1 ? 0 : index * (extents().lines(operand) - 1) / (count - 1);
}

std::vector<double> Probe::call(const std::vector<Array>& operands, std::array<std::int64_t, 2> counts) {
  const Outcome outcome = caller_.call(setting_, operands);
  if (outcome.status != Outcome::Status::done || !caller_.has_right_shape(setting_, outcome.result)) throw Unreadable();
  std::vector<double> results;
  results.reserve(counts[0] * counts[1]);
  for (std::int64_t row = 0; row < counts[0]; ++row) {
    for (std::int64_t column = 0; column < counts[1]; ++column) {
      results.push_back(outcome.result.at(place_of(0, row, counts[0]) * extents().n + place_of(1, column, counts[1])));
    }
  }
  return results;
}

std::vector<double> Probe::multiply(const ProbeLines& lines) {
  std::vector<Array> operands = zero_operands(form(), type(), setting_);
  const auto bytes = static_cast<std::int64_t>(size_of(type()));
  for (int operand = 0; operand < form().operand_count(); ++operand) {
    const LineIndex index(operands[operand], operand);
    const std::int64_t count = lines[operand].shape()[0];
    const std::byte* from = lines[operand].bytes().data();
    std::byte* const to = operands[operand].buffer.bytes().data();
    for (std::int64_t line = 0; line < count; ++line) {
      const std::int64_t place = place_of(operand, line, count);
      for (std::int64_t k = 0; k < extents().k; ++k, from += bytes) {
        std::memcpy(to + index(0, place, k) * bytes, from, bytes);
      }
    }
  }
  return call(operands, {lines[0].shape()[0], lines[1].shape()[0]});
}

Probe::Packing Probe::pack(std::span<const Experiment> experiments) const {
  const auto first = [&](std::int64_t count) {
    return experiments.first(std::min<std::size_t>(count, experiments.size()));
  };
  if (!form().multiplies()) return {first(room(0)).size(), {true, false}};
  const Packing choices[] = {{first(std::min(room(0), room(1))).size(), {true, true}},
                             {count_sharing(first(room(0)), 1), {true, false}},
                             {count_sharing(first(room(1)), 0), {false, true}}};
  return *std::ranges::max_element(choices, {}, &Packing::count);
}

std::vector<double> Probe::run(std::span<const Experiment> experiments) {
  std::vector<double> results;
  while (!experiments.empty()) {
    const Packing packing = pack(experiments);
    const auto count = static_cast<std::int64_t>(packing.count);
    const std::array<std::int64_t, 2> counts = {packing.varies[0] ? count : 1, packing.varies[1] ? count : 1};
    std::vector<Array> operands = zero_operands(form(), type(), setting_);
    for (int operand = 0; operand < form().operand_count(); ++operand) {
      const LineIndex index(operands[operand], operand);
      for (std::int64_t i = 0; i < count; ++i) {
        const std::int64_t line = place_of(operand, i % counts[operand], counts[operand]);
        for (const Term& term : experiments[i].terms) {
          if (!form().multiplies() && term.b == 0) continue;
          operands[operand].buffer.set(index(0, line, term.k), factor_in(operand, term));
        }
      }
    }
    const std::vector<double> elements = call(operands, counts);
    for (std::int64_t i = 0; i < count; ++i) results.push_back(elements[i % counts[0] * counts[1] + i % counts[1]]);
    experiments = experiments.subspan(packing.count);
  }
  return results;
}

std::int64_t Probe::first_where(bool answer, std::int64_t first, std::int64_t last, const Question& question,
                                const std::optional<std::int64_t>& guess) {
  for (bool guessing = guess.has_value(); first <= last; guessing = false) {
    std::vector<std::int64_t> values;
    if (guessing) {
      for (const std::int64_t value : {*guess - 1, *guess}) {
        if (value >= first && value <= last) values.push_back(value);
      }
    } else {
      // Pack the experiments of the two ends, to see which operands differ between values. Each value needs lines of
      // its own in those, which limits how many values fit in one call.
      std::vector<Experiment> pair = question(first);
      const auto each = static_cast<std::int64_t>(pair.size());
      std::ranges::copy(question(last), std::back_inserter(pair));
      const auto [varies_a, varies_b] = pack(pair).varies;
      std::int64_t fit = varies_a && varies_b ? std::min(room(0), room(1)) : room(varies_a ? 0 : 1);
      fit = std::clamp<std::int64_t>(fit / each, 1, last - first + 1);
      for (std::int64_t i = 1; i <= fit; ++i) values.push_back(first - 1 + i * (last - first + 2) / (fit + 1));
    }

    std::vector<Experiment> experiments;
    std::vector<std::size_t> ends;
    for (const std::int64_t value : values) {
      std::ranges::move(question(value), std::back_inserter(experiments));
      ends.push_back(experiments.size());
    }
    const std::vector<double> results = run(experiments);
    for (std::size_t i = 0, next = 0; i < values.size(); ++i) {
      bool as_expected = true;
      for (; next < ends[i]; ++next) as_expected = as_expected && experiments[next].accepts(results[next]);
      if (as_expected == answer) {
        last = values[i] - 1;
        break;
      }
      first = values[i] + 1;
    }
  }
  return first;
}

}  // namespace ulpbench::audit
