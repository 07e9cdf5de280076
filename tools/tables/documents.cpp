#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "io/results/result_file.hpp"
#include "io/whole_file.hpp"
#include "report/results.hpp"
#include "tools/tables/figures.hpp"

namespace ulpbench::tools {

namespace fs = std::filesystem;

std::string with_figures(std::string_view page, std::span<const io::Run> runs) {
  constexpr std::string_view kOpening = "\n<!-- figures:";
  constexpr std::string_view kClosing = "\n<!-- /figures -->";
  std::string result;
  for (std::size_t start = page.find(kOpening); start != std::string_view::npos; start = page.find(kOpening)) {
    const std::size_t line_end = page.find('\n', start + 1);
    const std::size_t end = page.find(kClosing, start);
    std::string_view request = page.substr(start, line_end - start).substr(kOpening.size());
    request = request.substr(0, request.rfind(" -->"));
    if (end == std::string_view::npos || page.find(kOpening, start + 1) < end) {
      throw std::invalid_argument(fmt::format("the marker figures:{} is never closed", request));
    }
    result.append(page.substr(0, line_end)).append("\n\n").append(markdown_figures(request, runs));
    page.remove_prefix(end);
  }
  return result.append(page);
}

std::vector<StaleDocument> stale_documents(const fs::path& root) {
  const std::vector<io::Run> runs =
      report::without_unreliable_figures(io::load_all_runs(std::array{root / "results" / "h100"}));
  std::vector<fs::path> pages{root / "README.md"};
  for (const fs::path& file : fs::directory_iterator(root / "docs")) {
    if (file.extension() == ".md") pages.push_back(file);
  }
  std::ranges::sort(pages);

  std::vector<StaleDocument> stale;
  for (const fs::path& page : pages) {
    const std::string text = io::read_text(page);
    try {
      if (std::string fresh = with_figures(text, runs); fresh != text) stale.push_back({page, std::move(fresh)});
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(fmt::format("{}: {}", page.string(), error.what()));
    }
  }
  for (auto& [name, fresh] : picture_points(runs)) {
    const fs::path points = root / "docs" / name;
    if (!fs::exists(points) || fresh != io::read_text(points)) stale.push_back({points, std::move(fresh)});
  }
  return stale;
}

}  // namespace ulpbench::tools
