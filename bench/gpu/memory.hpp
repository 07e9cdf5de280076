// Device memory that frees itself. Copies and fills use the default stream, which ours is ordered with.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "kernels/runtime/device.hpp"

namespace ulpbench::bench {

using kernels::check;

class DeviceBuffer {
 public:
  DeviceBuffer() = default;
  /// Filled with zeros.
  explicit DeviceBuffer(std::size_t bytes);
  explicit DeviceBuffer(std::span<const std::byte> host);

  template <class T = std::byte>
  T* data() const {
    return static_cast<T*>(data_.get());
  }
  std::size_t size() const { return size_; }

  /// If the buffer is smaller than this, it is allocated anew and zeroed, so its address changes.
  void grow_to(std::size_t bytes);

 private:
  struct Free {
    void operator()(void* data) const { cudaFree(data); }
  };
  std::unique_ptr<void, Free> data_;
  std::size_t size_ = 0;
};

void upload(void* device, std::span<const std::byte> host);
/// Waits for the work that was queued before.
void download(std::span<std::byte> host, const void* device);

template <class T>
T download(const T* device) {
  T value{};
  download(std::as_writable_bytes(std::span(&value, 1)), device);
  return value;
}

}  // namespace ulpbench::bench
