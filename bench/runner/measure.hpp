// From one job to its rows.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "bench/backend/backend.hpp"

namespace ulpbench::bench {

/// Passes the rows to `finished` in order, as soon as they are final. Timed rows become final together, after their
/// last turn. Without `repetitions`, each gets as many samples as fit in a third of a second. Once `stop` is true, or
/// the device is lost, the unfinished rows are dropped. Throws std::bad_alloc if the host's memory runs out.
void measure_job(const Job& job, Backend& backend, std::optional<int> repetitions, const std::function<bool()>& stop,
                 const std::function<void(std::span<const Row>)>& finished);

/// Launches each contender once, with no timing or checking.
std::vector<Row> profile_job(const Job& job, Backend& backend);

}  // namespace ulpbench::bench
