// Files that the build copies into the program, so that it works wherever it is installed.
#pragma once

#include <span>
#include <string_view>

namespace ulpbench::report {

struct EmbeddedFile {
  std::string_view name;
  std::string_view content;
};

/// results/h100/*.json
std::span<const EmbeddedFile> shipped_result_files();
/// report/page/*
std::span<const EmbeddedFile> page_files();
/// Chart.js, or nothing if the build did not find it.
std::span<const EmbeddedFile> chart_library_files();

}  // namespace ulpbench::report
