// From one job to its rows.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "bench/runner/backend.hpp"

namespace ulpbench::bench {

/// All that is known of the row before it is measured, which includes its key.
Row planned_row(const Problem& problem, const Contender& contender, const Venue& venue);

/// Without `repetitions`, each row gets as many samples as fit in a third of a second. Once `stop` is true, or the
/// device is lost, it returns the rows that are finished.
std::vector<Row> measure_job(const Job& job, Backend& backend, std::optional<int> repetitions,
                             const std::function<bool()>& stop);

/// Launches each contender once, with no timing or checking.
std::vector<Row> profile_job(const Job& job, Backend& backend);

}  // namespace ulpbench::bench
