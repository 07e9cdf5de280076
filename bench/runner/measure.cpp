#include "bench/runner/measure.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <new>

#include "bench/runner/draws.hpp"
#include "bench/runner/pending_row.hpp"
#include "bench/timing/speed.hpp"
#include "bench/timing/turns.hpp"

namespace ulpbench::bench {
namespace {

using Finished = std::function<void(std::span<const Row>)>;

int repetitions_for(const PendingRow& pending, TimingMode timing, std::optional<int> requested) {
  if (!pending.is_ok() || !pending.first_timing()) return 0;
  return requested.value_or(samples_for(*pending.first_timing(), timing));
}

std::vector<Row> planned_rows(const Job& job, const Backend& backend) {
  std::vector<Row> rows;
  for (const Contender& contender : job.contenders) {
    Row& row = rows.emplace_back(planned_row(job.problem, contender, backend.platform()));
    if (const auto reason = backend.why_unsupported(job.problem, contender)) {
      row.status = Status::unsupported;
      row.message = *reason;
    }
  }
  return rows;
}

/// Measures the rows of one job, from their first runs to their last samples.
class JobRunner {
 public:
  JobRunner(const Job& job, const std::vector<Row>& planned, Backend& backend, const std::function<bool()>& stop)
      : job_(job), backend_(backend), draws_(draws_for(job.problem, backend.platform())) {
    for (std::size_t i = 0; i < planned.size() && !stop(); ++i) {
      const Problem own = problem_for(job.problem, job.contenders[i]);
      if (planned[i].status == Status::ok) problems_.try_emplace(own.quantised, own, backend);
    }
  }

  void run(const std::vector<Row>& planned, std::optional<int> repetitions, const Context& context,
           const std::function<bool()>& stop, const Finished& finished) {
    std::vector<Row> waiting;
    for (std::size_t i = 0; i < planned.size() && !stop() && backend_.is_alive(); ++i) {
      auto pending = std::make_unique<PendingRow>(planned[i], job_.contenders[i], solved_for(job_.contenders[i]));
      if (pending->ran_out_of_memory()) throw std::bad_alloc();
      if (!pending->is_ok() && stop()) break;  // The interruption itself may be what made it fail.
      // A row without times takes no turns, and its first run counts as one of its repetitions.
      for (int run = 1; run < repetitions && !pending->first_timing() && !stop(); ++run) pending->sample();
      const int samples = repetitions_for(*pending, job_.problem.timing, repetitions);
      // A row without times, as from the replay, is final at once unless it waits for more draws or an earlier row.
      if (!pending->first_timing() && draws_ == 1 && pending_.empty()) {
        finished(std::array{pending->finish({})});
        continue;
      }
      samplers_.push_back({samples, [&, own = pending.get()] {
                             return stop() || !backend_.is_alive() ? std::nullopt : own->sample();
                           }});
      pending_.push_back(std::move(pending));
      waiting.push_back(planned[i]);
    }
    // A number of samples that the user gave is kept to, however wide the interval.
    for (std::size_t i = 0; i < waiting.size() && !repetitions; ++i)
      samplers_[i].peer = peer_among(waiting, waiting[i]);
    const std::vector<std::vector<Timing>> timings = take_turns(samplers_, job_.problem.timing);
    for (std::size_t i = 0; i < pending_.size() && repetitions && !stop() && backend_.is_alive(); ++i) {
      pending_[i]->measure_joules(static_cast<int>(timings[i].size()));
    }
    const std::optional<bool> contended = backend_.is_alive() ? was_contended() : std::nullopt;
    if (draws_ > 1 && (stop() || !take_further_draws(stop))) return;
    std::vector<Row> rows = finish(timings, contended);
    set_ratios_and_intervals(rows, timings, context);
    if (!rows.empty()) finished(rows);
  }

 private:
  /// No operands were made for an unsupported contender. Its row never reads them, so it gets any.
  const SolvedProblem& solved_for(const Contender& contender) const {
    const auto found = problems_.find(problem_for(job_.problem, contender).quantised);
    return (found != problems_.end() ? found : problems_.begin())->second;
  }

  std::optional<bool> was_contended() {
    std::optional<bool> contended;
    for (auto& [scaling, solved] : problems_) {
      if (contended != true) contended = solved.loaded->was_contended();
    }
    return contended;
  }

  /// False if it was interrupted.
  bool take_further_draws(const std::function<bool()>& stop) {
    for (int draw = 1; draw < draws_ && backend_.is_alive() && std::ranges::any_of(pending_, &PendingRow::is_ok);
         ++draw) {
      for (auto& [scaling, solved] : problems_) solved.redraw(seed_of_draw(job_.problem.seed, draw));
      for (const std::unique_ptr<PendingRow>& pending : pending_) {
        if (backend_.is_alive()) pending->add_draw();
        if (stop()) return false;
      }
    }
    return true;
  }

  std::vector<Row> finish(const std::vector<std::vector<Timing>>& timings, std::optional<bool> contended) {
    const bool is_alive = backend_.is_alive();
    std::vector<Row> rows;
    for (std::size_t i = 0; i < pending_.size(); ++i) {
      const PendingRow& pending = *pending_[i];
      if (pending.ran_out_of_memory()) throw std::bad_alloc();
      const bool cut_short = pending.is_ok() && pending.first_timing() && std::ssize(timings[i]) < samplers_[i].samples;
      if (cut_short && is_alive) return {};  // Interrupted: --resume will time these rows together.
      Row& row = rows.emplace_back(pending.finish(timings[i]));
      set_contended(row, contended);
      if (cut_short) row.message = "another row's kernel took the GPU down, so this one has few samples";
    }
    return rows;
  }

  const Job& job_;
  Backend& backend_;
  int draws_;
  std::map<Quantisation, SolvedProblem> problems_;  ///< one for each set of operands
  std::vector<std::unique_ptr<PendingRow>> pending_;
  std::vector<RowSampler> samplers_;
};

}  // namespace

void measure_job(const Job& job, Backend& backend, std::optional<int> repetitions, const Context& context,
                 const std::function<bool()>& stop, const Finished& finished) {
  std::vector<Row> rows = planned_rows(job, backend);
  if (std::ranges::count(rows, Status::ok, &Row::status) == 0) return finished(rows);
  std::optional<JobRunner> runner;
  try {
    runner.emplace(job, rows, backend, stop);
    if (stop()) return;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    for (Row& row : rows) {
      if (row.status != Status::ok) continue;
      row.status = Status::failed;
      row.message = fmt::format("the problem could not be set up: {}", error.what());
    }
    return finished(rows);
  }
  runner->run(rows, repetitions, context, stop, finished);
}

std::vector<Row> profile_job(const Job& job, Backend& backend) {
  std::vector<Row> rows = planned_rows(job, backend);
  std::optional<Problem> problem;
  Operands operands;
  std::unique_ptr<LoadedProblem> loaded;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (const Problem own = problem_for(job.problem, job.contenders[i]);
        !problem || own.quantised != problem->quantised) {
      loaded.reset();
      operands = make_operands(problem.emplace(own));
      loaded = backend.load(*problem, operands);
    }
    try {
      if (rows[i].status == Status::ok) loaded->prepare(job.contenders[i])->launch_once();
    } catch (const std::exception& error) {
      rows[i].status = dynamic_cast<const Unsupported*>(&error) ? Status::unsupported : Status::failed;
      rows[i].message = error.what();
    }
  }
  return rows;
}

}  // namespace ulpbench::bench
