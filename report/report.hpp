// One HTML page that holds its data, scripts and styles, and so works offline. Its sources are in page/.
#pragma once

#include <span>
#include <string>

#include "report/embedded.hpp"
#include "report/results.hpp"

namespace ulpbench::report {

/// Throws std::invalid_argument if there are no rows, and std::runtime_error, naming the package, without Chart.js.
std::string report_page(const Results& results, std::span<const EmbeddedFile> chart_library = chart_library_files());

/// The page's JSON: the runs' contexts, how to show each operation, and one row for each way to solve each problem.
std::string page_data(const Results& results);

/// Refuses a file that cannot be written, or that has the name of a result file: `report --out results/*.json` must not
/// replace results.
void check_page_name(const std::filesystem::path& file);

}  // namespace ulpbench::report
