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

#include "bench/row.hpp"
#include "io/file_lock.hpp"
#include "io/results/backup.hpp"

namespace ulpbench::bench {

/// Each save writes whole files, which over thousands of problems would take longer than measuring them. So once
/// saving has had its share of the time, a thread does it, and takes whatever has been added since its last save.
class OutFiles {
 public:
  /// Claims the files. Throws std::invalid_argument if one cannot be written, or another run has it.
  explicit OutFiles(std::span<const std::filesystem::path> files);
  ~OutFiles() { wait(); }
  OutFiles(const OutFiles&) = delete;
  OutFiles& operator=(const OutFiles&) = delete;

  /// Sets what the files hold before any new row. It writes nothing yet.
  void start(Run run);
  void add(std::span<const Row> rows);
  /// Returns once the files hold all that was added, with the cause if they do not.
  std::string wait();
  /// The same, but it saves once more unless the last save succeeded.
  std::string finish();
  /// After that, a sentence for each file whose earlier content was kept under another name.
  std::vector<std::string> notes() const;

 private:
  using Clock = std::chrono::steady_clock;

  void save_until_current();

  std::vector<io::BackedUpFile> files_;
  std::list<io::FileLock> locks_;
  Clock::time_point opened_ = Clock::now();
  Clock::duration waited_{};
  std::future<void> saver_;

  // These belong to whoever is saving.
  Run saved_;
  bool is_current_ = false;
  std::string failure_;

  std::mutex mutex_;
  std::vector<Row> unsaved_;
  bool is_saving_ = false;
};

}  // namespace ulpbench::bench
