#include "bench/problem/hash.hpp"

namespace ulpbench::bench {

Hash hash_of(const Tensor& tensor) {
  std::uint64_t sum = 0;
  for (std::int64_t i = 0, size = tensor.size(); i < size; ++i) {
    sum += hash_term(tensor.bytes().data(), tensor.dtype(), i);
  }
  return Hash{sum};
}

Hash hash_of(std::span<const Tensor> tensors) {
  std::uint64_t hash = 0;
  for (const Tensor& tensor : tensors) hash = random_bits(hash, static_cast<std::uint64_t>(hash_of(tensor)));
  return Hash{hash};
}

std::int64_t count_nonfinite(const Tensor& tensor) {
  std::int64_t count = 0;
  for (std::int64_t i = 0, size = tensor.size(); i < size; ++i) {
    count += is_nonfinite(tensor.bytes().data(), tensor.dtype(), i);
  }
  return count;
}

}  // namespace ulpbench::bench
