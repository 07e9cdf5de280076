#include <cmath>
#include <utility>

#include "tests/bench/flawed_kernels.hpp"

namespace ulpbench::testing {
namespace {

constexpr int kFlaws = static_cast<int>(Flaw::traps) + 1;

/// One block for each row. `calls` is the workspace.
__global__ void flawed_gemm(ulpbench_gemm p, Flaw flaw, unsigned* calls) {
  const int row = blockIdx.x;
  const int column = threadIdx.x;
  const float* a = static_cast<const float*>(p.a) + row * p.k;
  const float* b = static_cast<const float*>(p.b) + column * p.k;
  float* c = static_cast<float*>(p.c);
  float sum = 0;
  for (int k = flaw == Flaw::dropped_term; k < p.k; ++k) sum = fmaf(a[k], b[k], sum);
  if (flaw == Flaw::zeroed_tile && row / 16 == 2 && column / 16 == 3) sum = 0;
  if (row == 37 && column == 59) {
    if (flaw == Flaw::one_nan) sum = NAN;
    if (flaw == Flaw::one_wrong_element || (flaw == Flaw::wrong_now_and_then && ++*calls == 5)) sum += 1;
    if (flaw == Flaw::writes_past_the_end) c[p.m * p.n] = sum;
    if (flaw == Flaw::overwrites_an_operand) const_cast<float*>(a)[0] = 0;
    if (flaw == Flaw::traps) __trap();
  }
  if (flaw != Flaw::unwritten_row || row != p.m - 1) c[row * p.n + column] = sum;
}

/// One warp.
__global__ void flawed_sum(ulpbench_sum p, Flaw flaw) {
  float sum = 0;
  for (int i = threadIdx.x; i < p.length - (flaw == Flaw::dropped_term); i += 32)
    sum += static_cast<const float*>(p.x)[i];
  for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_xor_sync(~0U, sum, distance);
  if (threadIdx.x == 0) *static_cast<float*>(p.y) = sum;
}

template <Flaw kFlaw>
int launch_gemm(const ulpbench_gemm* p, const ulpbench_launch* launch) {
  if (p->operand_type != ULPBENCH_FP32) return ULPBENCH_UNSUPPORTED;
  flawed_gemm<<<p->m, p->n, 0, launch->stream>>>(*p, kFlaw, static_cast<unsigned*>(launch->workspace));
  return kFlaw == Flaw::waits_for_the_gpu ? cudaDeviceSynchronize() : cudaGetLastError();
}

template <Flaw kFlaw>
int launch_sum(const ulpbench_sum* p, const ulpbench_launch* launch) {
  flawed_sum<<<1, 32, 0, launch->stream>>>(*p, kFlaw);
  return cudaGetLastError();
}

size_t counter_bytes(const ulpbench_gemm*) { return sizeof(unsigned); }

template <int... kEach>
ulpbench_kernel choose(Flaw flaw, std::integer_sequence<int, kEach...>) {
  const ulpbench_kernel all[] = {{ULPBENCH_KERNEL_VERSION, "flawed", nullptr, launch_gemm<static_cast<Flaw>(kEach)>,
                                  launch_sum<static_cast<Flaw>(kEach)>, counter_bytes, nullptr}...};
  return all[static_cast<int>(flaw)];
}

}  // namespace

ulpbench_kernel flawed_kernel(Flaw flaw) { return choose(flaw, std::make_integer_sequence<int, kFlaws>{}); }

}  // namespace ulpbench::testing
