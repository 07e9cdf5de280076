#include "bench/runner/measure.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "bench/runner/entry.hpp"
#include "bench/runner/fixtures.hpp"

namespace ulpbench::bench {
namespace {

constexpr double kTimeForSamplesUs = 350e3;
constexpr double kFewestSamples = 3;
constexpr double kMostSamples = 31;

/// A container or a batch job may be allowed less than the machine has, by its control group or one above it.
double host_memory_bytes() {
  double least = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGE_SIZE));
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::/")) continue;
    for (std::filesystem::path group = line.substr(3);; group = group.parent_path()) {
      double limit = 0;
      if (std::ifstream("/sys/fs/cgroup" + group.string() + "/memory.max") >> limit) least = std::min(least, limit);
      if (!group.has_relative_path()) break;
    }
  }
  return least;
}

double host_bytes_needed(const Problem& problem) {
  const bool keeps_source = is_float(problem.stored) && problem.stored != DType::fp32;
  const bool transposes = problem.op == Operation::gemm && problem.layout == Layout::nn;
  const double per_operand = size_of(problem.stored) + (keeps_source ? 4 : 0) + (transposes ? 2 : 0);
  // A sum has two true values and magnitudes for each element, a result and a replay. A product has only a sample.
  const double per_result = problem.op == Operation::gemm ? 0 : problem.op == Operation::sum ? 64 : 8;
  return per_operand * operand_elements(problem) + per_result * result_elements(problem);
}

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

void require_room(const Job& job, const Backend& backend) {
  const double needed = host_bytes_needed(job.problem);
  if (needed > host_memory_bytes()) {
    throw std::invalid_argument(fmt::format(
        "{} {} is too large: it needs {:.3g} GiB of memory, and this host has {:.3g}", name_of(job.problem.op),
        to_string(job.problem.shape), needed / 0x1p30, host_memory_bytes() / 0x1p30));
  }
  backend.require_room(job);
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
