#include "bench/ops/gemm/gpu/emulation.hpp"

#include <algorithm>

#include "bench/ops/gemm/gpu/cublas_library.hpp"
#include "bench/problem/problem.hpp"
#include "kernels/runtime/integers.hpp"

#define ULPBENCH_FIRST_EMULATING_CUBLAS 130100

namespace ulpbench::bench {

cublasComputeType_t Emulation::compute_type() {
#if CUBLAS_VERSION >= ULPBENCH_FIRST_EMULATING_CUBLAS
  if (cublas().cublasLtGetVersion() >= ULPBENCH_FIRST_EMULATING_CUBLAS) return CUBLAS_COMPUTE_64F_EMULATED_FIXEDPOINT;
#endif
  throw Unsupported("emulated fp64 needs cuBLASLt 13.1 or later, both to build with and to run");
}

Emulation::Emulation([[maybe_unused]] cublasLtMatmulDesc_t operation) : bits_(sizeof(std::int32_t)) {
  compute_type();
#if CUBLAS_VERSION >= ULPBENCH_FIRST_EMULATING_CUBLAS
  // Older libraries lack these three, so they are not looked for with the others.
  const auto make =
      library_function<decltype(cublasLtEmulationDescCreate)>(cublas().handle, "cublasLtEmulationDescCreate");
  const auto destroy =
      library_function<decltype(cublasLtEmulationDescDestroy)>(cublas().handle, "cublasLtEmulationDescDestroy");
  const auto setter = library_function<decltype(cublasLtEmulationDescSetAttribute)>(
      cublas().handle, "cublasLtEmulationDescSetAttribute");

  auto descriptor = create(make, destroy);
  set(setter, descriptor.get(), CUBLASLT_EMULATION_DESC_STRATEGY, std::int32_t{CUBLAS_EMULATION_STRATEGY_EAGER});
  set(setter, descriptor.get(), CUBLASLT_EMULATION_DESC_FIXEDPOINT_MANTISSA_BIT_COUNT_POINTER,
      bits_.data<std::int32_t>());
  set(cublas().cublasLtMatmulDescSetAttribute, operation, CUBLASLT_MATMUL_DESC_EMULATION_DESCRIPTOR, descriptor.get());
  descriptor_ = std::move(descriptor);
#endif
}

/// cuBLAS's manual asks for ten planes of each operand and, for each 8192 of K, ten of 32-bit sums, with M and N padded
/// to 1024, and for a quarter more. 14 planes leave room for its smaller terms. That padding makes a batch of small
/// products ask for very much, so this stops at an eighth of the card.
std::size_t Emulation::workspace_bytes(const GemmExtents& extents) {
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  check(cudaMemGetInfo(&free_bytes, &total_bytes), "asking for the GPU's memory");
  const auto m = static_cast<double>(kernels::round_up(extents.m, 1024));
  const auto n = static_cast<double>(kernels::round_up(extents.n, 1024));
  const auto k = static_cast<double>(kernels::round_up(extents.k, 128));
  const double planes = (m + n) * k + 4 * m * n * static_cast<double>(kernels::ceil_div(extents.k, 8192));
  const double wanted = 14 * planes * static_cast<double>(extents.batch) + (256 << 20);
  return kernels::round_up(static_cast<std::size_t>(std::min(wanted, static_cast<double>(total_bytes) / 8)), 256);
}

int Emulation::bits_of(const std::function<void()>& launch) const {
  check(cudaMemset(bits_.data(), 0, bits_.size()), "clearing the count of bits");
  launch();
  return std::max(download(bits_.data<std::int32_t>()), 0);
}

}  // namespace ulpbench::bench
