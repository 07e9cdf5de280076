#include "io/results/backup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "io/results/result_file.hpp"
#include "io/whole_file.hpp"

namespace ulpbench::io {
namespace {

/// A row is replaced by a row of the same thing on the same model of GPU, and a usable one only by a usable one.
void add_identities(const Run& run, std::set<std::string>& identities) {
  for (const Row& row : run.rows) {
    identities.insert(row_key(row));
    if (row.status != Status::ok) continue;
    const std::string measured = fmt::format("{}|{}|{}", row_key(row), run.context.device, row.cublas_mode);
    identities.insert(measured);
    if (row.contended != true) identities.insert(measured + "|alone");
  }
}

std::optional<std::set<std::string>> identities_in(const std::filesystem::path& file) try {
  std::set<std::string> identities;
  std::error_code error;
  if (!std::filesystem::exists(file, error) || std::filesystem::is_empty(file, error)) return identities;
  for (const Run& run : load_runs(file)) add_identities(run, identities);
  return identities;
} catch (const std::invalid_argument&) {
  return std::nullopt;
}

}  // namespace

void BackedUpFile::save(const Run& run) {
  if (!has_read_file_) {
    earlier_rows_ = identities_in(file_);
    if (!is_replaced_by(run)) backup_ = back_up(file_);
    has_read_file_ = true;
  }
  save_run(run, file_);
  std::error_code error;
  if (!backup_.empty() && is_replaced_by(run) && std::filesystem::remove(backup_, error)) backup_.clear();
}

std::string BackedUpFile::note() const {
  if (backup_.empty()) return {};
  return fmt::format("{} held {}, so it was kept as {}.", file_.string(),
                     earlier_rows_ ? "rows that this run has not replaced" : "something other than results",
                     backup_.string());
}

bool BackedUpFile::is_replaced_by(const Run& run) const {
  if (!earlier_rows_) return false;
  std::set<std::string> identities;
  add_identities(run, identities);
  return std::ranges::includes(identities, *earlier_rows_);
}

}  // namespace ulpbench::io
