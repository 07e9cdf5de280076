#include "bench/timing/gpu/rotating_operands.hpp"

#include <algorithm>
#include <cmath>

#include "bench/timing/gpu/stopwatch.hpp"
#include "kernels/runtime/integers.hpp"

namespace ulpbench::bench {
namespace {

constexpr double kCachesToFill = 4;
constexpr double kMostCopies = 256;
/// As cudaMalloc aligns the original.
constexpr std::int64_t kAlignment = 512;

std::int64_t bytes_of(const DeviceArray& array) { return array.size * size_of(array.type); }

}  // namespace

int copies_to_rotate(double operand_bytes) {
  const double wanted_bytes = kCachesToFill * kernels::device_attribute(cudaDevAttrL2CacheSize);
  return static_cast<int>(std::clamp(std::ceil(wanted_bytes / std::max(operand_bytes, 1.0)), 1.0, kMostCopies));
}

RotatingOperands::RotatingOperands(const DeviceProblem& original) : copies_{original} {
  std::int64_t bytes = 0;
  for (const DeviceArray& operand : original.operands) bytes += kernels::round_up(bytes_of(operand), kAlignment);
  const int count = copies_to_rotate(static_cast<double>(bytes));
  memory_ = DeviceBuffer((count - 1) * bytes);
  std::byte* next = memory_.data();
  while (std::ssize(copies_) < count) {
    for (DeviceArray& operand : copies_.emplace_back(original).operands) {
      check(cudaMemcpyAsync(next, operand.data, bytes_of(operand), cudaMemcpyDeviceToDevice, kBenchStream),
            "copying an operand");
      operand.data = next;
      next += kernels::round_up(bytes_of(operand), kAlignment);
    }
  }
}

}  // namespace ulpbench::bench
