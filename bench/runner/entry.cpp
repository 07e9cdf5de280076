#include "bench/runner/entry.hpp"

#include <algorithm>
#include <cmath>
#include <new>

#include "reference/numbers/format.hpp"

namespace ulpbench::bench {
namespace {

/// Interpolates between the sorted values.
double quantile(std::span<const Timing> timings, double Timing::* field, double share) {
  std::vector<double> values;
  for (const Timing& timing : timings) values.push_back(timing.*field);
  std::ranges::sort(values);
  const double position = share * static_cast<double>(values.size() - 1);
  return std::lerp(values[std::floor(position)], values[std::ceil(position)], position - std::floor(position));
}

void set_speed(Row& row, const Problem& problem, std::span<const Timing> timings) {
  const double time_us = quantile(timings, &Timing::time_us, 0.5);
  row.time_us = time_us;
  if (timings.size() > 1) {
    row.time_spread_us = quantile(timings, &Timing::time_us, 0.75) - quantile(timings, &Timing::time_us, 0.25);
  }
  row.samples = std::ssize(timings);
  row.sm_clock_mhz = std::round(quantile(timings, &Timing::sm_clock_mhz, 0.5));
  row.gbytes_per_s = bytes_moved(problem) / time_us * 1e-3;
  if (problem.op == Operation::gemm)
    row.tflops = 2 * result_elements(problem) * gemm_extents(problem).k / time_us * 1e-6;
}

}  // namespace

template <class Action>
void Entry::attempt(Action action) {
  try {
    action();
  } catch (const Unsupported& reason) {
    row_.status = Status::unsupported;
    row_.message = reason.what();
  } catch (const std::bad_alloc&) {
    fail("the host ran out of memory");
  } catch (const std::exception& error) {
    fail(error.what());
  }
}

Entry::Entry(Row row, const Problem& problem, const Contender& contender, Session& session, const Truth& truth)
    : row_(std::move(row)), problem_(problem), contender_(contender), truth_(truth) {
  if (!is_ok()) return;
  attempt([&] {
    trial_ = session.enter(contender);
    pilot_ = run_and_check();
    trial_->describe(row_);
  });
}

std::optional<Timing> Entry::sample() {
  std::optional<Timing> timing;
  if (is_ok()) attempt([&] { timing = run_and_check(); });
  return timing;
}

std::optional<Timing> Entry::run_and_check() {
  const Sample sample = trial_->run();
  ++runs_;
  if (!sample.stayed_in_bounds) fail("it wrote outside its result, into a guard band");
  if (!hashes_.insert(sample.hash).second) return sample.timing;

  const Verdict verdict = trial_->check_every_element(truth_);
  row_.matches_replay = verdict.matches_replay;
  if (verdict.failure) fail(runs_ == 1 ? *verdict.failure : "a repeated run went wrong: " + *verdict.failure);
  const Tensor selected = trial_->selected_elements(truth_);
  widen_envelope(selected);
  if (runs_ == 1) {
    truth_.measure(selected, contender_, row_);
    // The replay of a large product computes only the selected elements.
    const bool is_whole = sample.timing || problem_.op != Operation::gemm || truth_.selection().rows.empty();
    if (is_whole) row_.result_hash = sample.hash;
  }
  return sample.timing;
}

void Entry::fail(const std::string& message) {
  row_.message = is_ok() ? message : row_.message + "; " + message;
  row_.status = Status::failed;
}

void Entry::widen_envelope(const Tensor& selected) {
  lowest_.resize(selected.size(), kInfinity);
  highest_.resize(selected.size(), -kInfinity);
  for (std::int64_t i = 0; i < std::ssize(lowest_); ++i) {
    lowest_[i] = std::fmin(lowest_[i], selected.at(i));
    highest_[i] = std::fmax(highest_[i], selected.at(i));
  }
}

Row Entry::finish(std::span<const Timing> timings) const {
  Row row = row_;
  if (timings.empty() && pilot_) timings = {&*pilot_, 1};
  if (!timings.empty()) set_speed(row, problem_, timings);
  if (row.status != Status::ok) return row;
  // The replay of atomics gives one of their results, and cannot tell how many there are.
  if (!pilot_ && row.deterministic != true) {
    row.message = "atomics add in no fixed order; this is one of the possible results";
  } else if (runs_ > 1) {
    double spread = 0;
    for (std::size_t i = 0; i < lowest_.size(); ++i) spread = std::fmax(spread, highest_[i] - lowest_[i]);
    row.distinct_results = std::ssize(hashes_);
    row.repeated_runs = runs_;
    row.result_spread = spread == 0 ? 0 : spread / truth_.largest_value();
  } else if (!pilot_) {
    row.distinct_results = row.repeated_runs = 1;
  }
  return row;
}

}  // namespace ulpbench::bench
