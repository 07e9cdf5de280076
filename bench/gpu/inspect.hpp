// Hashes, compares and counts the elements of a result on the GPU, without copying it to the host. All of these wait
// for the default stream.
#pragma once

#include <cstdint>

#include "bench/gpu/memory.hpp"
#include "bench/problem/mismatches.hpp"
#include "bench/problem/row.hpp"
#include "ulpbench/replay.hpp"

namespace ulpbench::bench {

/// Elements in device memory.
struct DeviceArray {
  void* data = nullptr;
  DType type = DType::fp32;
  std::int64_t size = 0;
};

/// A result's memory, between two guard bands: stretches of a known byte, which show a write outside the result.
class GuardedResult {
 public:
  GuardedResult() = default;
  GuardedResult(DType type, std::int64_t size) { resize(type, size); }

  /// It keeps its memory if that is large enough.
  void resize(DType type, std::int64_t size);
  const DeviceArray& array() const { return array_; }
  /// Restores the bands, and fills the result with NaN (-1 in an integer type), so that an unwritten element shows.
  void poison() const;
  bool bands_are_intact() const;

 private:
  std::byte* band_after() const { return static_cast<std::byte*>(array_.data) + array_.size * size_of(array_.type); }

  DeviceBuffer memory_;
  DeviceArray array_;
  DeviceBuffer counter_{sizeof(unsigned long long)};
};

class Inspector {
 public:
  /// The same as `hash_of` gives on the host.
  Hash hash(const DeviceArray& array) const;
  /// By their bits. All NaNs are equal.
  Mismatches compare(const DeviceArray& array, const void* expected) const;
  std::int64_t count_nonfinite(const DeviceArray& array) const;
  /// Device memory in which a kernel can `publish` what it finds.
  Mismatches* cleared_mismatches() const;

 private:
  DeviceBuffer totals_{sizeof(Mismatches)};
};

Tensor download(const DeviceArray& array, const Shape& shape);
/// The same as `select` of the whole result.
Tensor download_selection(const DeviceArray& array, const Shape& shape, const Selection& selection);
double download_element(const DeviceArray& array, std::int64_t index);

}  // namespace ulpbench::bench
