#include "bench/runner/measure.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "bench/runner/entry.hpp"
#include "bench/runner/fixtures.hpp"

namespace ulpbench::bench {
namespace {

constexpr double kTimeForSamplesUs = 350e3;
constexpr double kFewestSamples = 3;
constexpr double kMostSamples = 31;

int repetitions_for(const Entry& entry, std::optional<int> requested) {
  if (!entry.is_ok()) return 0;
  if (!entry.pilot()) return requested.value_or(1) - 1;  // The replay's first run counts.
  return requested.value_or(std::clamp(kTimeForSamplesUs / entry.pilot()->time_us, kFewestSamples, kMostSamples));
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

std::vector<Row> compete(const Job& job, const std::vector<Row>& planned, Backend& backend,
                         std::optional<int> repetitions, const std::function<bool()>& stop) {
  const Operands operands = make_operands(job.problem);
  if (stop()) return {};
  const Truth truth(job.problem, operands, backend.venue().arch, backend.max_reference_products());
  const std::unique_ptr<Session> session = backend.open(job.problem, operands);

  std::vector<std::unique_ptr<Entry>> entries;
  std::vector<Turn> turns;
  for (std::size_t i = 0; i < planned.size() && !stop() && backend.is_alive(); ++i) {
    const Contender& contender = job.contenders[i];
    Entry& entry = *entries.emplace_back(std::make_unique<Entry>(planned[i], job.problem, contender, *session, truth));
    turns.push_back({benchmark_name(job.problem, contender), repetitions_for(entry, repetitions),
                     [&] { return stop() || !backend.is_alive() ? std::nullopt : entry.sample(); }});
  }
  const std::vector<std::vector<Timing>> timings = take_turns(turns);

  std::vector<Row> rows;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const bool cut_short = entries[i]->is_ok() && entries[i]->pilot() && std::ssize(timings[i]) < turns[i].repetitions;
    if (cut_short && backend.is_alive()) return {};  // Interrupted: --resume will time these rows together.
    rows.push_back(entries[i]->finish(timings[i]));
    if (cut_short) rows.back().message = "another row's kernel took the GPU down, so this one has few samples";
  }
  return rows;
}

}  // namespace

Row planned_row(const Problem& problem, const Contender& contender, const Venue& venue) {
  Row row = blank_row(problem, contender);
  row.backend = venue.on_gpu ? "gpu" : "model";
  row.arch = name_of(venue.arch);
  return row;
}

std::vector<Row> measure_job(const Job& job, Backend& backend, std::optional<int> repetitions,
                             const std::function<bool()>& stop) {
  std::vector<Row> rows = planned_rows(job, backend);
  if (std::ranges::count(rows, Status::ok, &Row::status) == 0) return rows;
  try {
    return compete(job, rows, backend, repetitions, stop);
  } catch (const std::exception& error) {
    for (Row& row : rows) {
      if (row.status != Status::ok) continue;
      row.status = Status::failed;
      row.message = fmt::format("the problem could not be set up: {}", error.what());
    }
    return rows;
  }
}

std::vector<Row> profile_job(const Job& job, Backend& backend) {
  std::vector<Row> rows = planned_rows(job, backend);
  const Operands operands = make_operands(job.problem);
  const std::unique_ptr<Session> session = backend.open(job.problem, operands);
  for (std::size_t i = 0; i < rows.size(); ++i) {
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
