#include "bench/runner/pending_row.hpp"

#include <algorithm>
#include <cmath>
#include <new>

#include "bench/problem/user_kernel.hpp"
#include "bench/timing/speed.hpp"
#include "reference/numbers/format.hpp"

namespace ulpbench::bench {
namespace {

/// The most multiplications for the true answer of a product. The limits are constants, so that the sampled elements,
/// and with them the errors, are the same on every machine.
std::int64_t reference_products(const Problem& problem, const Platform& platform) {
  // Every variant is replayed on those elements, and a tensor core's replay takes some ten times as long as the answer.
  if (!platform.on_gpu) return 1 << 24;
  // A thin product uses each value only a few times, and would spend seconds in reading them. So they have a limit too.
  constexpr double kMostProducts = 1 << 27;
  constexpr double kMostValues = 1 << 21;
  const Figure flops = sizes_of(problem).flops;
  const double uses_of_a_value = flops ? std::ceil(*flops / 2 / operand_elements(problem)) : kInfinity;
  return static_cast<std::int64_t>(std::min(kMostValues * uses_of_a_value, kMostProducts));
}

std::unique_ptr<Truth> solve(const Problem& problem, const Operands& operands, const Platform& platform) {
  return problem.module->solve(problem, operands, platform.arch, reference_products(problem, platform));
}

}  // namespace

SolvedProblem::SolvedProblem(Problem its_problem, Backend& backend)
    : platform(backend.platform()),
      problem(std::move(its_problem)),
      operands(make_operands(problem)),
      truth(solve(problem, operands, platform)),
      loaded(backend.load(problem, operands)) {}

void SolvedProblem::redraw(std::uint64_t seed) {
  problem.seed = seed;
  operands = {};  // The host may have no room for two sets.
  operands = make_operands(problem);
  truth = solve(problem, operands, platform);
  loaded->reload_operands();
}

template <class Action>
void PendingRow::attempt(Action action) {
  try {
    action();
  } catch (const Unsupported& reason) {
    row_.status = Status::unsupported;
    row_.message = reason.what();
  } catch (const std::bad_alloc&) {
    ran_out_of_memory_ = true;
    fail("the host ran out of memory");
  } catch (const std::exception& error) {
    fail(error.what());
  }
}

PendingRow::PendingRow(Row row, const Contender& contender, const SolvedProblem& solved)
    : row_(std::move(row)), contender_(contender), solved_(solved) {
  if (!is_ok()) return;
  attempt([&] {
    kernel_ = solved.loaded->prepare(contender);
    first_timing_ = run_and_check();
    kernel_->describe(row_);
    if (contender.user && contender.variant) row_.algorithm = "intends " + std::string(contender.variant->name);
  });
}

std::optional<Timing> PendingRow::sample() {
  std::optional<Timing> timing;
  if (is_ok()) attempt([&] { timing = run_and_check(); });
  return timing;
}

void PendingRow::measure_joules(int samples) {
  if (is_ok()) attempt([&] { row_.joules = kernel_->measure_joules(samples); });
}

void PendingRow::add_draw() {
  if (!is_ok()) return;
  attempt([&] {
    if (solved_.problem.quantised || (contender_.user && contender_.user->prepare)) {  // See reload_operands.
      kernel_.reset();
      kernel_ = solved_.loaded->prepare(contender_);
    }
    const Truth& truth = *solved_.truth;
    kernel_->run_untimed(truth);
    measured_.append(truth.measure(kernel_->selected_elements(truth), contender_));
    nonfinite_ += kernel_->count_nonfinite();
    ++*row_.draws;
  });
}

std::optional<Timing> PendingRow::run_and_check() {
  const KernelRun run = kernel_->run(*solved_.truth);
  ++runs_;
  if (!run.stayed_in_bounds) fail("it wrote outside its result, into a guard band");
  if (!hashes_.insert(run.hash).second) return run.timing;

  check_new_result();
  const Tensor selected = kernel_->selected_elements(*solved_.truth);
  update_ranges(selected);
  if (runs_ == 1) record_first_run(run, selected);
  return run.timing;
}

void PendingRow::check_new_result() {
  const std::string when = runs_ == 1 ? "" : "a repeated run went wrong: ";
  if (contender_.user && !kernel_->kept_operands()) return fail(when + "it overwrote its operands");
  const CheckResult check = kernel_->check_every_element(*solved_.truth);
  row_.matches_replay = check.matches_replay;
  if (!check.failure) return;
  const Origin origin = contender_.origin();
  if (origin == Origin::ours) return fail(when + *check.failure);
  fail(when + *check.failure + ". Diagnosis: " + solved_.truth->diagnose(kernel_->whole_result(), origin));
}

void PendingRow::record_first_run(const KernelRun& run, const Tensor& selected) {
  measured_ = solved_.truth->measure(selected, contender_);
  nonfinite_ = kernel_->count_nonfinite();
  is_whole_ = run.is_whole;
  largest_value_ = solved_.truth->largest_value();
  solved_.truth->add_own_fields(selected, contender_, row_);
  row_.draws = 1;
  if (run.is_whole) row_.result_hash = run.hash;
}

void PendingRow::fail(const std::string& message) {
  row_.message = is_ok() ? message : row_.message + "; " + message;
  row_.status = Status::failed;
}

void PendingRow::update_ranges(const Tensor& selected) {
  lowest_.resize(selected.size(), kInfinity);
  highest_.resize(selected.size(), -kInfinity);
  for (std::int64_t i = 0; i < std::ssize(lowest_); ++i) {
    lowest_[i] = std::fmin(lowest_[i], selected.at(i));
    highest_[i] = std::fmax(highest_[i], selected.at(i));
  }
}

Row PendingRow::finish(std::span<const Timing> timings) const {
  Row row = row_;
  if (timings.empty() && first_timing_) timings = {&*first_timing_, 1};
  const Problem& problem = solved_.problem;
  if (!timings.empty()) set_speed(row, timings, bytes_moved(problem, contender_), sizes_of(problem).flops);
  if (row.draws) {
    set_errors(row, measured_);
    const std::int64_t among = is_whole_ ? *row.draws * element_count(result_shape(problem)) : measured_.results.size();
    mark_nonfinite(row, nonfinite_, among, !is_whole_);
  }
  if (row.status != Status::ok) return row;
  // The replay of atomics gives one of their results, and cannot tell how many there are.
  if (!first_timing_ && row.deterministic == false) {
    row.message = "atomics add in no fixed order; this is one of the possible results";
  } else if (runs_ > 1) {
    double spread = 0;
    for (std::size_t i = 0; i < lowest_.size(); ++i) spread = std::fmax(spread, highest_[i] - lowest_[i]);
    row.distinct_results = std::ssize(hashes_);
    row.repeated_runs = runs_;
    row.result_spread = spread == 0 ? 0 : spread / largest_value_;
  } else if (!first_timing_) {
    row.distinct_results = row.repeated_runs = 1;
  }
  return row;
}

}  // namespace ulpbench::bench
