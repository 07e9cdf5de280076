// The files of `--out`, which always hold the rows that are finished.
#pragma once

#include <chrono>
#include <filesystem>
#include <future>
#include <list>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "bench/problem/row.hpp"
#include "io/file_lock.hpp"
#include "io/results/backup.hpp"

namespace ulpbench::bench {

/// Each save rewrites whole files, which over thousands of problems would take longer than measuring them. So `add`
/// saves at once only while saving has taken under a second plus a tenth of the run. Beyond that a thread saves, and
/// takes all rows that were added since its last save.
class OutFiles {
 public:
  /// Locks the files. Throws std::invalid_argument if one cannot be written, or another run has locked it.
  explicit OutFiles(std::span<const std::filesystem::path> files);
  ~OutFiles() { wait(); }
  OutFiles(const OutFiles&) = delete;
  OutFiles& operator=(const OutFiles&) = delete;

  /// Sets what the files hold before any new row. It writes nothing yet.
  void start(Run run);
  void add(std::span<const Row> rows);
  /// Waits until all added rows are saved. Returns why a save failed, or nothing.
  std::string wait();
  /// As `wait`, but it saves once more unless the last save succeeded.
  std::string finish();
  /// After `finish`: a sentence for each file whose earlier content was kept under another name.
  std::vector<std::string> notes() const;

 private:
  using Clock = std::chrono::steady_clock;

  void save_until_current();

  std::vector<io::BackedUpFile> files_;
  std::list<io::FileLock> locks_;
  Clock::time_point opened_ = Clock::now();
  Clock::duration waited_{};
  std::future<void> saver_;

  // Only the thread that is saving may touch these.
  Run saved_;
  bool is_current_ = false;
  std::string failure_;

  std::mutex mutex_;
  std::vector<Row> unsaved_;
  bool is_saving_ = false;
};

}  // namespace ulpbench::bench
