#include "io/whole_file.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>
#include <stdexcept>

namespace ulpbench::io {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kLargestFileBytes = std::size_t{1} << 30;

struct CloseFile {
  void operator()(std::FILE* stream) const { std::fclose(stream); }
};
using Stream = std::unique_ptr<std::FILE, CloseFile>;

std::string last_error() { return std::generic_category().message(errno); }

/// A new hidden file beside the target, which it replaces on `commit`, and which is removed otherwise.
class Replacement {
 public:
  explicit Replacement(const fs::path& file) : name_(file.string()) {
    std::error_code error;
    target_ = fs::weakly_canonical(file, error);  // Write through a symbolic link, not over it.
    if (error) refuse(error.message());
    const fs::file_status old = fs::status(target_, error);
    if (fs::is_directory(old) || !target_.has_filename()) refuse("it is a folder");
    if (fs::exists(old) && !fs::is_regular_file(old)) refuse("it is not a regular file");
    if (fs::exists(old) && access(target_.c_str(), W_OK) != 0) refuse(last_error());
    draft_ = target_.parent_path() / fmt::format(".ulpbench-{:08x}.tmp", std::random_device{}());
    stream_.reset(std::fopen(draft_.c_str(), "wbx"));
    if (!stream_) refuse(errno == ENOENT ? "its folder does not exist" : last_error());
    if (fs::exists(old)) fs::permissions(draft_, old.permissions(), error);
  }
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement() { std::remove(draft_.c_str()); }

  void commit(std::string_view content) {
    const bool done = std::fwrite(content.data(), 1, content.size(), stream_.get()) == content.size() &&
                      std::fflush(stream_.get()) == 0 && fsync(fileno(stream_.get())) == 0 &&
                      std::rename(draft_.c_str(), target_.c_str()) == 0;
    if (!done) refuse(last_error());
  }

 private:
  [[noreturn]] void refuse(std::string_view cause) const {
    throw std::invalid_argument(fmt::format("cannot write {}: {}", name_, cause));
  }

  std::string name_;
  fs::path target_;
  fs::path draft_;
  Stream stream_;
};

}  // namespace

void check_writable(const fs::path& file) { const Replacement trial(file); }

void check_is_no_input(const fs::path& file, std::span<const fs::path> inputs) {
  for (const fs::path& input : inputs) {
    std::error_code error;
    if (!fs::equivalent(fs::weakly_canonical(file, error), input, error)) continue;
    throw std::invalid_argument(fmt::format("cannot write {}: that would replace the input {}; choose another --out",
                                            file.string(), input.string()));
  }
}

fs::path back_up(const fs::path& file) {
  for (int number = 1;; ++number) {
    fs::path backup = fmt::format("{}~{}", file.string(), number == 1 ? "" : std::to_string(number));
    std::error_code error;
    if (fs::exists(fs::symlink_status(backup, error))) continue;
    // A link needs no room, and keeps the content since files are replaced, never written into.
    fs::create_hard_link(fs::canonical(file, error), backup, error);
    if (error && error != std::errc::file_exists) fs::copy_file(file, backup, error);
    if (!error) return backup;
    if (error == std::errc::file_exists) continue;
    const std::string cause = error.message();
    fs::remove(backup, error);
    throw std::invalid_argument(
        fmt::format("cannot write {}: its content cannot be kept as {}: {}", file.string(), backup.string(), cause));
  }
}

void write_atomically(const fs::path& file, std::string_view content) { Replacement(file).commit(content); }

std::string read_text(const fs::path& file) {
  const auto refuse = [&](std::string_view cause) {
    throw std::invalid_argument(fmt::format("cannot read {}: {}", file.string(), cause));
  };
  const Stream stream(std::fopen(file.c_str(), "rb"));
  if (!stream) refuse(last_error());
  std::error_code no_size;  // A pipe has none.
  const std::uintmax_t size = fs::file_size(file, no_size);
  std::string text;
  std::array<char, 1 << 16> block{};
  while (const std::size_t count = std::fread(block.data(), 1, block.size(), stream.get())) {
    if ((no_size ? text.size() : size) > kLargestFileBytes) refuse("it is larger than the limit of 1 GiB");
    if (text.empty() && !no_size) text.reserve(size);
    text.append(block.data(), count);
  }
  if (std::ferror(stream.get()) != 0) refuse(last_error());
  return text;
}

}  // namespace ulpbench::io
