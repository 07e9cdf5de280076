// Looks at every element of a result where it lies, on the GPU. All of these wait for the default stream.
#pragma once

#include <cstdint>
#include <optional>

#include "bench/gpu/memory.hpp"
#include "bench/replay/device_replay.hpp"
#include "bench/rows/row.hpp"
#include "bench/runner/screen.hpp"

namespace ulpbench::bench {

/// Elements in device memory.
struct DeviceArray {
  void* data = nullptr;
  DType type = DType::fp32;
  std::int64_t size = 0;
};

/// The elements that fail a check.
struct Outliers {
  unsigned long long count = 0;
  unsigned long long first = ~0ULL;  ///< the lowest index
};

/// A result's memory, between two guard bands.
class GuardedResult {
 public:
  GuardedResult(DType type, std::int64_t size);

  const DeviceArray& array() const { return array_; }
  /// Restores the bands, and fills the result with NaN (-1 in an integer type), so that an unwritten element shows.
  void poison() const;
  bool bands_are_intact() const;

 private:
  DeviceBuffer memory_;
  DeviceArray array_;
  DeviceBuffer counter_{sizeof(unsigned long long)};
};

class Inspector {
 public:
  /// The same as `hash_of` gives on the host.
  Hash hash(const DeviceArray& array) const;
  /// By their bits. All NaNs are equal.
  Outliers compare(const DeviceArray& array, const void* expected) const;
  /// Against an fp64 product of the operands, which shares no code with cuBLAS or our kernels.
  Outliers screen(const DeviceProduct& product, const Screen& screen) const;

 private:
  Outliers* cleared_outliers() const;

  DeviceBuffer totals_{sizeof(Outliers)};
};

Tensor download(const DeviceArray& array, const Shape& shape);
/// The same as `select` of the whole result.
Tensor download_selection(const DeviceArray& array, const Shape& shape, const Selection& selection);
double download_element(const DeviceArray& array, std::int64_t index);

}  // namespace ulpbench::bench
