// Some of a sum's terms, in order. It stores no indices, so it is as cheap for a billion terms as for ten.
#pragma once

#include <algorithm>
#include <cstdint>

namespace ulpbench {

/// In place of a term's index: a zero that fills a tile.
inline constexpr int kPadding = -1;

/// A range made by `lane` or `padded` refers to the one that it was made from.
class TermRange {
 public:
  /// Terms with consecutive indices, or one kPadding.
  struct Run {
    std::int64_t first;
    std::int64_t length;
  };

  explicit TermRange(std::int64_t size) : size_(size) {}
  std::int64_t size() const { return size_; }

  /// At most `length` terms.
  TermRange part(std::int64_t first, std::int64_t length) const {
    TermRange part = *this;
    part.skipped_ += first;
    part.size_ = std::min(length, size_ - first);
    return part;
  }
  /// The `run` terms from `first` on, and again after every `period`.
  TermRange lane(std::int64_t first, std::int64_t run, std::int64_t period) const {
    return {this, (size_ - first) / period * run + std::min((size_ - first) % period, run), first, run, period, 0};
  }
  /// With `count` zeros after the first `run` terms.
  TermRange padded(std::int64_t run, std::int64_t count) const { return {this, size_ + count, 0, run, 0, count}; }

  Run run_at(std::int64_t position) const {
    const std::int64_t i = skipped_ + position;
    std::int64_t length = size_ - position;
    if (whole_ == nullptr) return {i, length};
    if (i >= run_ && i < run_ + padding_) return {kPadding, 1};
    if (padding_ == 0 || i < run_) length = std::min(length, run_ - i % run_);
    const Run run = whole_->run_at(padding_ == 0 ? first_ + i / run_ * period_ + i % run_
                                   : i < run_    ? i
                                                 : i - padding_);
    return {run.first, std::min(run.length, length)};
  }

  template <class Visit>
  void for_each_run(const Visit& visit) const {
    Run run{};
    for (std::int64_t position = 0; position < size_; position += run.length) visit(run = run_at(position));
  }

 private:
  TermRange(const TermRange* whole, std::int64_t size, std::int64_t first, std::int64_t run, std::int64_t period,
            std::int64_t padding)
      : whole_(whole), size_(size), first_(first), run_(run), period_(period), padding_(padding) {}

  const TermRange* whole_ = nullptr;
  std::int64_t size_;
  std::int64_t skipped_ = 0;
  std::int64_t first_ = 0;
  std::int64_t run_ = 0;
  std::int64_t period_ = 0;
  std::int64_t padding_ = 0;
};

}  // namespace ulpbench
