#include "io/results/result_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "io/results/formats.hpp"
#include "io/whole_file.hpp"
#include "reference/text/text.hpp"

namespace ulpbench::io {
namespace {

namespace fs = std::filesystem;

std::string ending_of(const fs::path& file) { return lower_case(file.extension().string()); }

std::vector<Run> parse(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) throw std::invalid_argument("the file is empty");
  if (text.find('\0') != std::string_view::npos) {
    throw std::invalid_argument("not UTF-8 text; from a spreadsheet, save it as \"CSV UTF-8\"");
  }
  if (text[first] != '{') return parse_csv(text);
  std::vector<Run> runs;
  runs.push_back(parse_json(text));
  return runs;
}

bool is_result_name(const fs::path& file) { return ending_of(file) == ".json" || ending_of(file) == ".csv"; }

void check_result_name(const fs::path& file) {
  if (!is_result_name(file)) {
    throw std::invalid_argument(fmt::format("cannot write {}: the name must end in .json or .csv", file.string()));
  }
}

}  // namespace

std::vector<fs::path> result_files(std::span<const fs::path> paths) {
  std::vector<fs::path> files;
  for (const fs::path& path : paths) {
    std::error_code error;
    if (!fs::is_directory(path, error)) {
      files.push_back(path);
      continue;
    }
    const std::size_t before = files.size();
    for (const fs::path& file : fs::directory_iterator(path, error)) {
      if (is_result_name(file) && !file.filename().string().starts_with('.')) files.push_back(file);
    }
    if (files.size() == before) {
      throw std::invalid_argument(
          fmt::format("{}: {}", path.string(), error ? error.message() : "the folder holds no .json or .csv file"));
    }
    std::sort(files.begin() + static_cast<std::ptrdiff_t>(before), files.end());
  }
  return files;
}

void check_savable(const fs::path& file) {
  check_result_name(file);
  check_writable(file);
}

void save_run(const Run& run, const fs::path& file) {
  check_result_name(file);
  write_atomically(file, ending_of(file) == ".csv" ? to_csv(run) : to_json(run));
}

std::vector<Run> load_runs(const fs::path& file) {
  const std::string text = read_text(file);
  try {
    return parse(text);
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(fmt::format("{}: {}", file.string(), error.what()));
  }
}

std::vector<Run> load_all_runs(std::span<const fs::path> paths) {
  std::vector<Run> runs;
  for (const fs::path& file : result_files(paths)) std::ranges::move(load_runs(file), std::back_inserter(runs));
  return runs;
}

}  // namespace ulpbench::io
