#include "report/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "io/whole_file.hpp"
#include "reference/text/text.hpp"

namespace ulpbench::report {
namespace {

/// With no "<", nothing in a user's text can end the script element that holds the JSON.
std::string without_markup(std::string_view json) {
  std::string inert;
  inert.reserve(json.size());
  for (const char& c : json) inert += c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1);
  return inert;
}

std::string_view page_file(std::string_view name) {
  const auto files = page_files();
  const auto found = std::ranges::find(files, name, &EmbeddedFile::name);
  if (found == files.end()) throw std::logic_error(fmt::format("the page has no file {}", name));
  return found->content;
}

}  // namespace

std::string report_page(const Results& results, std::span<const EmbeddedFile> chart_library) {
  if (chart_library.empty()) {
    throw std::runtime_error(
        "this build has no Chart.js, which `report` draws with. Install the package libjs-chart.js (Debian, Ubuntu), "
        "or give CMake -DULPBENCH_CHART_JS=/path/to/chart.min.js of Chart.js 3, then configure and build again");
  }
  if (measurements_of(results.runs).empty()) throw std::invalid_argument("the files hold no rows");

  // Each {{name}} in the template is replaced once; what replaces it is never searched.
  std::string page;
  std::string_view rest = page_file("report.html");
  for (std::size_t open = rest.find("{{"); open != std::string_view::npos; open = rest.find("{{")) {
    const std::size_t close = rest.find("}}", open);
    const std::string_view name = rest.substr(open + 2, close - open - 2);
    page += rest.substr(0, open);
    if (name == "data") {
      page += without_markup(page_data(results));
    } else {
      page += name == "chart-library" ? chart_library.front().content : page_file(name);
    }
    rest.remove_prefix(close + 2);
  }
  return page.append(rest);
}

void check_page_name(const std::filesystem::path& file) {
  std::error_code error;
  for (const std::filesystem::path& name : {file, std::filesystem::weakly_canonical(file, error)}) {
    const std::string ending = lower_case(name.extension().string());
    if (ending != ".json" && ending != ".csv") continue;
    throw std::invalid_argument("cannot write " + file.string() +
                                ": that names a result file, and the report is an .html page");
  }
  io::check_writable(file);
}

}  // namespace ulpbench::report
