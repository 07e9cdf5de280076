// The rows that `pick`, `report` and `compare` work on.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "io/results/row.hpp"
#include "report/rows/sweep.hpp"

namespace ulpbench::report {

struct Results {
  std::vector<io::Run> runs;
  bool shipped = false;  ///< the recorded H100 results, not the user's
};

/// The runs in these files and folders, or the shipped ones if there are no paths.
Results load_results(std::span<const std::filesystem::path> paths);

/// A row beside the context of its run.
struct Measurement {
  const io::Row* row;
  const io::Context* context;
};

std::vector<Measurement> measurements_of(std::span<const io::Run> runs);

/// The device's name, "CPU replay of hopper", or "the host's CPU".
std::string machine_of(const Measurement& measurement);

/// The row's label, which also tells cuBLAS's heuristic choice from its best: "cublas-fp32 (heuristic)".
std::string full_label_of(const io::Row& row);

bool is_raced_function(const io::Row& row);
/// Whether another process used the GPU while the row was timed.
bool is_contended(const io::Row& row);
/// Says how many of these rows are contended. Empty if none is.
std::string contention_warning(std::span<const Measurement> measurements);
/// The row's --split-k, or empty for the usual one.
std::string fixed_split_of(const io::Row& row);

/// What the row declares or, if it declares nothing, what its repeated runs showed.
bool is_deterministic(const io::Row& row);

/// Whether the row's error rests on few elements: an older ulpbench took one draw, or the problem allowed only a few.
bool lacks_draws(const io::Row& row);

/// Whether the row's operands were rounded from the same values as those of other stored types, so that its
/// `source_rel_error` can be ranked against theirs. `wide` and `cancelling` are not: their range depends on the type.
bool shares_source_across_types(const io::Row& row);

/// Without the speeds and energy of a contended row, and the bias and elementwise errors of a result that is not
/// finite.
io::Row without_unreliable_figures(io::Row row);
/// The same for each row, which also loses its ratio if its peer was contended.
std::vector<io::Run> without_unreliable_figures(std::span<const io::Run> runs);

/// One row for several measurements of the same thing. It is the one with the median time, but has the worst status and
/// errors of all, and its spread of time also covers their range. A contended measurement gives its errors but not its
/// time. The merged row is contended only if no other was timed. Only the measurements with the most draws count, and
/// only CUPTI's times if there are any.
io::Row merge_repeats(RowGroup repeats);

}  // namespace ulpbench::report
