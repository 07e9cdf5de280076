// One HTML page that holds its data, scripts and styles, and so works offline. Its sources are in page/.
#pragma once

#include <span>
#include <string>

#include "tools/decide/embedded.hpp"
#include "tools/decide/results.hpp"

namespace ulpbench::tools {

/// Throws std::invalid_argument if there are no rows, and std::runtime_error, naming the package, without Chart.js.
std::string report_page(const Results& results, std::span<const EmbeddedFile> chart_library = chart_library_files());

}  // namespace ulpbench::tools
