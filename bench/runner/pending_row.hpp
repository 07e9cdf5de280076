// One row while it is being measured.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "bench/backend/backend.hpp"

namespace ulpbench::bench {

/// One set of a problem's operands, loaded where the kernels run, with its true answer.
struct SolvedProblem {
  SolvedProblem(Problem its_problem, Backend& backend);

  /// Replaces the operands and the true answer by those of another seed.
  void redraw(std::uint64_t seed);

  Platform platform;
  Problem problem;
  Operands operands;
  std::unique_ptr<Truth> truth;
  std::unique_ptr<LoadedProblem> loaded;
};

/// A failure of the contender's kernel is recorded in the row's status, and never thrown.
class PendingRow {
 public:
  /// Sets the contender up and runs it once, which gives the row its errors. It refers to `contender` and `solved`.
  PendingRow(Row row, const Contender& contender, const SolvedProblem& solved);

  bool is_ok() const { return row_.status == Status::ok; }
  /// Whether the host's memory ran out. The row has then failed, though its kernel is not to blame.
  bool ran_out_of_memory() const { return ran_out_of_memory_; }
  const std::optional<Timing>& first_timing() const { return first_timing_; }

  /// Runs again. A result with a new hash is checked in full, so that a rare race condition fails the row.
  std::optional<Timing> sample();

  /// Call it after the timed samples, with their number. See PreparedKernel::measure_joules.
  void measure_joules(int samples);

  /// Runs once on operands that were drawn anew, and pools the result with the earlier ones. It is neither checked nor
  /// timed, and no sample may follow.
  void add_draw();

  /// The finished row. If `timings` is empty, its speed is that of the first run.
  Row finish(std::span<const Timing> timings) const;

 private:
  template <class Action>
  void attempt(Action action);
  std::optional<Timing> run_and_check();
  void check_new_result();
  void record_first_run(const KernelRun& run, const Tensor& selected);
  void fail(const std::string& message);
  void update_ranges(const Tensor& selected);

  Row row_;
  const Contender& contender_;
  const SolvedProblem& solved_;
  bool ran_out_of_memory_ = false;
  std::unique_ptr<PreparedKernel> kernel_;
  std::optional<Timing> first_timing_;
  std::set<Hash> hashes_;
  std::int64_t runs_ = 0;
  /// The range of each selected element over all runs.
  std::vector<double> lowest_;
  std::vector<double> highest_;
  double largest_value_ = 0;  ///< of the first draw's true answer

  // These cover all draws.
  MeasuredElements measured_;
  std::int64_t nonfinite_ = 0;
  bool is_whole_ = true;  ///< whether those were counted in whole results, and not only among the measured elements
};

}  // namespace ulpbench::bench
