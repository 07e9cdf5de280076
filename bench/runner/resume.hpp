// `--resume`: the rows that the files of an earlier run hold, and the work that is then left.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "bench/problem/problem.hpp"

namespace ulpbench::bench {

/// Gives `run` the rows and the context of those files that exist, and returns a warning or nothing.
/// Throws std::invalid_argument if they come from another kind of device, build or cuBLAS.
std::string adopt_saved_rows(Run& run, const std::vector<std::filesystem::path>& files);

/// Removes from `jobs` the rows that `finished` holds. Two kinds of row are removed from `finished` instead, and so
/// measured again: all rows of a problem that was timed on a shared GPU, and rows whose operands came from another
/// version of the generator.
void drop_finished_rows(std::vector<Job>& jobs, std::vector<Row>& finished, const Platform& platform);

}  // namespace ulpbench::bench
