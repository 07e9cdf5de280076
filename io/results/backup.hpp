// Keeps a result file's earlier content for as long as new rows have not taken the place of all its rows.
#pragma once

#include <filesystem>
#include <optional>
#include <set>
#include <string>

#include "io/results/row.hpp"

namespace ulpbench::io {

/// Use it under the file's FileLock. The backup is FILE~, or else the first free name of FILE~2, FILE~3 and so on.
class BackedUpFile {
 public:
  explicit BackedUpFile(std::filesystem::path file) : file_(std::move(file)) {}

  /// As `save_run`. The first save makes the backup if it would lose a row, or content that is no result file. A later
  /// one removes the backup once it has replaced every row. If the backup cannot be made, the file stays as it was.
  void save(const Run& run);
  /// A sentence that names the backup, or nothing if there is none.
  std::string note() const;

 private:
  bool is_replaced_by(const Run& run) const;

  std::filesystem::path file_;
  bool has_read_file_ = false;
  /// Empty for a file that could not be read as results.
  std::optional<std::set<std::string>> earlier_rows_;
  std::filesystem::path backup_;
};

}  // namespace ulpbench::io
