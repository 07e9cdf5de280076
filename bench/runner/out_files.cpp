#include "bench/runner/out_files.hpp"

#include <set>
#include <utility>

#include "bench/timing/speed.hpp"
#include "io/results/result_file.hpp"

namespace ulpbench::bench {

OutFiles::OutFiles(std::span<const std::filesystem::path> files) {
  std::set<std::filesystem::path> claimed;
  for (const std::filesystem::path& file : files) {
    io::check_savable(file);
    if (!claimed.insert(std::filesystem::weakly_canonical(std::filesystem::absolute(file))).second) continue;
    locks_.emplace_back(file);
    files_.emplace_back(file);
  }
}

void OutFiles::start(Run run) {
  if (!files_.empty()) saved_ = std::move(run);
}

void OutFiles::add(std::span<const Row> rows) {
  if (files_.empty()) return;
  {
    const std::scoped_lock lock(mutex_);
    unsaved_.insert(unsaved_.end(), rows.begin(), rows.end());
    if (std::exchange(is_saving_, true)) return;
  }
  const Clock::time_point start = Clock::now();
  const bool can_wait = waited_ < std::chrono::seconds(1) + (start - opened_) / 10;
  saver_ = std::async(can_wait ? std::launch::deferred : std::launch::async, [this] { save_until_current(); });
  if (can_wait) wait();
  waited_ += Clock::now() - start;
}

std::string OutFiles::wait() {
  if (saver_.valid()) saver_.wait();
  return failure_;
}

std::string OutFiles::finish() {
  wait();
  if (!is_current_) save_until_current();
  return failure_;
}

std::vector<std::string> OutFiles::notes() const {
  std::vector<std::string> notes;
  for (const io::BackedUpFile& file : files_) {
    if (std::string note = file.note(); !note.empty()) notes.push_back(std::move(note));
  }
  return notes;
}

void OutFiles::save_until_current() {
  std::unique_lock lock(mutex_);
  do {
    const std::vector<Row> rows = std::exchange(unsaved_, {});
    lock.unlock();
    failure_.clear();
    saved_.rows.insert(saved_.rows.end(), rows.begin(), rows.end());
    set_peer_ratios(saved_.rows, saved_.context);
    for (io::BackedUpFile& file : files_) {
      try {
        file.save(saved_);
      } catch (const std::exception& error) {  // One full disk must not cost the other files.
        failure_ = error.what();
      }
    }
    is_current_ = failure_.empty();
    lock.lock();
  } while (!unsaved_.empty());
  is_saving_ = false;
}

}  // namespace ulpbench::bench
