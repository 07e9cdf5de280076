#include "bench/gpu/memory.hpp"

namespace ulpbench::bench {

DeviceBuffer::DeviceBuffer(std::size_t bytes) : size_(bytes) {
  void* data = nullptr;
  check(cudaMalloc(&data, bytes > 0 ? bytes : 1), "allocating device memory");
  data_.reset(data);
  check(cudaMemset(data, 0, bytes), "clearing device memory");
}

DeviceBuffer::DeviceBuffer(std::span<const std::byte> host) : DeviceBuffer(host.size()) { upload(data(), host); }

void DeviceBuffer::grow_to(std::size_t bytes) {
  if (bytes <= size_) return;
  const std::size_t before = size_;
  *this = {};  // Both may not fit at once.
  try {
    *this = DeviceBuffer(bytes);
  } catch (...) {
    *this = DeviceBuffer(before);  // Other rows still count on this much.
    throw;
  }
}

void upload(void* device, std::span<const std::byte> host) {
  if (!host.empty()) check(cudaMemcpy(device, host.data(), host.size(), cudaMemcpyHostToDevice), "copying to the GPU");
}

void download(std::span<std::byte> host, const void* device) {
  if (!host.empty())
    check(cudaMemcpy(host.data(), device, host.size(), cudaMemcpyDeviceToHost), "copying from the GPU");
}

}  // namespace ulpbench::bench
