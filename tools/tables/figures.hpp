// The documentation's tables and its pictures' points, from recorded results.
//
// A marker is <!-- figures:NAME CONDITIONS -->, with one of these names:
//
//   headline            our kernels at 4096³ beside their peers
//   context             the device, the versions and the commands
//   gemm, sum, affine   a table for each problem that is not part of a sweep
//   OP-error-sweeps     a table for each sweep of five or more shapes; of products, a sweep of K alone
//   OP-speed-sweeps     the same for speeds; of products, any other sweep
//   layer-totals        a table of totals for each setting of `run --layer`
//   ratios              for each variant, timing and peer, our speed over the peer's: mean, slowest and fastest
//   ratios-by-tokens    for each M and variant, the mean and the slowest
//   rows                a line for each row, with its timing, clock and joules
//
// Only the last four show sustained rows, and only layer-totals and ratios those of --layer. Conditions are on any
// fields, as in `gemm layout=nt dist=wide,uniform`. A comma at the end also admits rows that lack the field.
#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/results/row.hpp"

namespace ulpbench::tools {

/// For each picture, the name in docs/ and the text of the CSV file that frontier.py draws.
std::map<std::string_view, std::string> picture_points(std::span<const io::Run> runs);

/// The Markdown for a marker's request, such as "gemm dist=wide,uniform". Throws std::invalid_argument for a bad one.
std::string markdown_figures(std::string_view request, std::span<const io::Run> recorded);

/// The page with fresh figures between each <!-- figures:REQUEST --> and <!-- /figures -->, each at a line's start.
std::string with_figures(std::string_view page, std::span<const io::Run> runs);

struct StaleDocument {
  std::filesystem::path file;
  std::string fresh_content;
};

/// Those of README.md, docs/*.md and docs/frontier*.csv under `root` that do not show its results/h100.
std::vector<StaleDocument> stale_documents(const std::filesystem::path& root);

}  // namespace ulpbench::tools
