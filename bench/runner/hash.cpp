#include "bench/runner/hash.hpp"

namespace ulpbench::bench {

Hash hash_of(const Tensor& tensor) {
  std::uint64_t sum = 0;
  for (std::int64_t i = 0, size = tensor.size(); i < size; ++i) {
    sum += hash_term(tensor.bytes().data(), tensor.dtype(), i);
  }
  return Hash{sum};
}

}  // namespace ulpbench::bench
