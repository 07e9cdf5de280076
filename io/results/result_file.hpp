// Result files on disk. Every function throws std::invalid_argument with the file's name and the cause.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "io/results/row.hpp"

namespace ulpbench::io {

/// Refuses a file that cannot be written, or is not named .json or .csv. Call it on each --out before any work starts.
void check_savable(const std::filesystem::path& file);

/// As JSON or CSV, by the name's ending, and atomically.
void save_run(const Run& run, const std::filesystem::path& file);

/// Reads JSON or CSV, by content. JSON holds one run; a CSV holds one for each different context among its rows.
std::vector<Run> load_runs(const std::filesystem::path& file);
/// Each path is a file, or a folder that stands for its .json and .csv files in the order of their names.
std::vector<std::filesystem::path> result_files(std::span<const std::filesystem::path> paths);
/// Of all those files.
std::vector<Run> load_all_runs(std::span<const std::filesystem::path> paths);

}  // namespace ulpbench::io
