#include "bench/runner/measure.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <new>

#include "bench/runner/entry.hpp"
#include "bench/runner/fixtures.hpp"
#include "bench/runner/long_turns.hpp"
#include "bench/runner/speed.hpp"

namespace ulpbench::bench {
namespace {

using Finished = std::function<void(std::span<const Row>)>;

int repetitions_for(const Entry& entry, TimingMode timing, std::optional<int> requested) {
  if (!entry.is_ok()) return 0;
  if (!entry.pilot()) return requested.value_or(1) - 1;  // The replay's first run counts.
  return requested.value_or(samples_for(*entry.pilot(), timing));
}

/// A thin product uses each value only a few times, so the reference would spend seconds in widening its operands.
/// Beside a GPU, which checks every element anyway, it therefore reads a limited number of values.
std::int64_t reference_products(const Problem& problem, const Backend& backend) {
  constexpr double kMostValues = 1 << 21;
  const Figure flops = problem.module->flops(problem);
  const std::int64_t most = backend.max_reference_products();
  if (!flops || !backend.venue().on_gpu) return most;
  const double uses_of_a_value = std::ceil(*flops / 2 / operand_elements(problem));
  return static_cast<std::int64_t>(std::min(kMostValues * uses_of_a_value, static_cast<double>(most)));
}

std::vector<Row> planned_rows(const Job& job, const Backend& backend) {
  std::vector<Row> rows;
  for (const Contender& contender : job.contenders) {
    Row& row = rows.emplace_back(planned_row(job.problem, contender, backend.venue()));
    if (const auto reason = backend.why_unsupported(job.problem, contender)) {
      row.status = Status::unsupported;
      row.message = *reason;
    }
  }
  return rows;
}

/// One set of a problem's operands, in place, with its true answer.
struct Ground {
  Ground(Problem its_problem, Backend& backend)
      : problem(std::move(its_problem)),
        operands(make_operands(problem)),
        truth(problem.module->solve(problem, operands, backend.venue().arch, reference_products(problem, backend))),
        session(backend.open(problem, operands)),
        setting{problem, operands, *truth, *session, backend.venue().arch} {}

  Problem problem;
  Operands operands;
  std::unique_ptr<Truth> truth;
  std::unique_ptr<Session> session;
  Entry::Setting setting;
};

/// The rows of one problem, from their first runs to their last samples.
class Contest {
 public:
  Contest(const Job& job, const std::vector<Row>& planned, Backend& backend, const std::function<bool()>& stop)
      : job_(job), backend_(backend) {
    for (std::size_t i = 0; i < planned.size() && !stop(); ++i) {
      const Problem own = problem_for(job.problem, job.contenders[i]);
      if (planned[i].status == Status::ok) grounds_.try_emplace(own.quantised, own, backend);
    }
  }

  void run(const std::vector<Row>& planned, std::optional<int> repetitions, const std::function<bool()>& stop,
           const Finished& finished) {
    for (std::size_t i = 0; i < planned.size() && !stop() && backend_.is_alive(); ++i) {
      auto entry = std::make_unique<Entry>(planned[i], job_.contenders[i], setting_of(job_.contenders[i]));
      if (entry->ran_out_of_memory()) throw std::bad_alloc();
      if (!entry->is_ok() && stop()) break;  // The interruption itself may be what made it fail.
      const int turns = repetitions_for(*entry, job_.problem.timing, repetitions);
      if (turns == 0 && !entry->pilot() && entries_.empty()) {  // It waits for nothing, as on the replay.
        finished(std::array{entry->finish({})});
        continue;
      }
      turns_.push_back({benchmark_name(job_.problem, job_.contenders[i]), turns, [&, own = entry.get()] {
                          return stop() || !backend_.is_alive() ? std::nullopt : own->sample();
                        }});
      entries_.push_back(std::move(entry));
    }
    const std::vector<std::vector<Timing>> timings =
        job_.problem.timing == TimingMode::cold ? take_turns(turns_) : take_long_turns(turns_);
    for (std::size_t i = 0; i < entries_.size() && !stop() && backend_.is_alive(); ++i) {
      entries_[i]->measure_joules(static_cast<int>(timings[i].size()));
    }
    if (const std::vector<Row> rows = finish(timings); !rows.empty()) finished(rows);
  }

 private:
  /// A contender that will not run may have no ground of its own.
  const Entry::Setting& setting_of(const Contender& contender) const {
    const auto found = grounds_.find(problem_for(job_.problem, contender).quantised);
    return (found != grounds_.end() ? found : grounds_.begin())->second.setting;
  }

  std::optional<bool> was_contended() {
    std::optional<bool> contended;
    for (auto& [scaling, ground] : grounds_) {
      if (contended != true) contended = ground.session->was_contended();
    }
    return contended;
  }

  std::vector<Row> finish(const std::vector<std::vector<Timing>>& timings) {
    const bool is_alive = backend_.is_alive();
    const std::optional<bool> contended = is_alive ? was_contended() : std::nullopt;
    std::vector<Row> rows;
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      const Entry& entry = *entries_[i];
      if (entry.ran_out_of_memory()) throw std::bad_alloc();
      const bool cut_short = entry.is_ok() && entry.pilot() && std::ssize(timings[i]) < turns_[i].repetitions;
      if (cut_short && is_alive) return {};  // Interrupted: --resume will time these rows together.
      Row& row = rows.emplace_back(entry.finish(timings[i]));
      set_contended(row, contended);
      if (cut_short) row.message = "another row's kernel took the GPU down, so this one has few samples";
    }
    return rows;
  }

  const Job& job_;
  Backend& backend_;
  std::map<Quantisation, Ground> grounds_;  ///< Their contenders all take turns together.
  std::vector<std::unique_ptr<Entry>> entries_;
  std::vector<Turn> turns_;
};

}  // namespace

Row planned_row(const Problem& problem, const Contender& contender, const Venue& venue) {
  Row row = blank_row(problem, contender);
  row.backend = venue.on_gpu ? "gpu" : "model";
  row.arch = name_of(venue.arch);
  return row;
}

void measure_job(const Job& job, Backend& backend, std::optional<int> repetitions, const std::function<bool()>& stop,
                 const Finished& finished) {
  std::vector<Row> rows = planned_rows(job, backend);
  if (std::ranges::count(rows, Status::ok, &Row::status) == 0) return finished(rows);
  std::optional<Contest> contest;
  try {
    contest.emplace(job, rows, backend, stop);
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
  contest->run(rows, repetitions, stop, finished);
}

std::vector<Row> profile_job(const Job& job, Backend& backend) {
  std::vector<Row> rows = planned_rows(job, backend);
  std::optional<Problem> problem;
  Operands operands;
  std::unique_ptr<Session> session;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (const Problem own = problem_for(job.problem, job.contenders[i]);
        !problem || own.quantised != problem->quantised) {
      session.reset();
      operands = make_operands(problem.emplace(own));
      session = backend.open(*problem, operands);
    }
    try {
      if (rows[i].status == Status::ok) session->enter(job.contenders[i])->launch_once();
    } catch (const std::exception& error) {
      rows[i].status = dynamic_cast<const Unsupported*>(&error) ? Status::unsupported : Status::failed;
      rows[i].message = error.what();
    }
  }
  return rows;
}

}  // namespace ulpbench::bench
