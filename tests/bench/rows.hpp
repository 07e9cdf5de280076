// Measures a request without the command line.
#pragma once

#include <ostream>
#include <vector>

#include "bench/backend/backend.hpp"
#include "bench/request/request.hpp"
#include "bench/runner/measure.hpp"

namespace ulpbench::io {

inline std::ostream& operator<<(std::ostream& out, const Row& row) {
  return out << row.variant << " on " << describe_problem(row) << " is " << name_of(row.status) << ", error "
             << row.rel_error.value_or(-1) << ": " << row.message << " [" << row.algorithm << "]";
}

}  // namespace ulpbench::io

namespace ulpbench::bench {

inline std::vector<Row> rows_of(
    const Job& job, Backend& backend, std::optional<int> repetitions,
    const std::function<bool()>& stop = [] { return false; }) {
  std::vector<Row> rows;
  measure_job(job, backend, repetitions, stop,
              [&](std::span<const Row> finished) { rows.insert(rows.end(), finished.begin(), finished.end()); });
  return rows;
}

inline std::vector<Row> measure_on(Backend& backend, const Request& request, int repetitions = 1) {
  std::vector<Row> rows;
  for (const Job& job : plan_jobs(request, backend.platform())) {
    for (const Row& row : rows_of(job, backend, repetitions)) rows.push_back(row);
  }
  return rows;
}

}  // namespace ulpbench::bench
