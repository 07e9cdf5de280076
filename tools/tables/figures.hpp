// The pictures and tables of the documentation, made from recorded results. docs/developing.md lists the markers.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/results/row.hpp"

namespace ulpbench::tools {

/// The timed rows of the 4096³ product on normal inputs, in layout nt and with the usual path and split, each once.
/// The result is fp32, or fp64 for operands in fp64. A contended row is among them, without its speeds.
std::vector<io::Row> headline_rows(std::span<const io::Run> runs);

/// An SVG of throughput against error for those of the rows whose operands are stored in fp32, and
/// below it for any in fp64.
std::string frontier_picture(std::span<const io::Row> headline, std::string_view device);

/// The Markdown for a marker's request, such as "gemm dist=wide,uniform". Throws std::invalid_argument for a bad one.
std::string markdown_figures(std::string_view request, std::span<const io::Run> recorded);

/// The page with fresh figures between each <!-- figures:REQUEST --> and <!-- /figures -->, each at a line's start.
std::string with_figures(std::string_view page, std::span<const io::Run> runs);

struct StaleDocument {
  std::filesystem::path file;
  std::string fresh_content;
};

/// Those of README.md, docs/*.md and docs/frontier.svg under `root` that do not show its results/h100.
std::vector<StaleDocument> stale_documents(const std::filesystem::path& root);

}  // namespace ulpbench::tools
