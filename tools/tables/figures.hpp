// The documentation's tables and its picture's points, from recorded results. docs/developing.md lists the markers.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/results/row.hpp"

namespace ulpbench::tools {

/// The CSV that frontier.py draws: the timed rows of the 4096³ product whose operands are stored in fp32 or fp64.
std::string frontier_points(std::span<const io::Run> runs);

/// The Markdown for a marker's request, such as "gemm dist=wide,uniform". Throws std::invalid_argument for a bad one.
std::string markdown_figures(std::string_view request, std::span<const io::Run> recorded);

/// The page with fresh figures between each <!-- figures:REQUEST --> and <!-- /figures -->, each at a line's start.
std::string with_figures(std::string_view page, std::span<const io::Run> runs);

struct StaleDocument {
  std::filesystem::path file;
  std::string fresh_content;
};

/// Those of README.md, docs/*.md and docs/frontier.csv under `root` that do not show its results/h100.
std::vector<StaleDocument> stale_documents(const std::filesystem::path& root);

}  // namespace ulpbench::tools
