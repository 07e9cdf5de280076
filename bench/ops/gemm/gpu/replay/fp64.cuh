// The replays that add in fp64, with a thread for each element: fp64-fma, and the guard of the split variants.
#pragma once

#include "bench/ops/gemm/gpu/replay/exact.cuh"
#include "reference/gemm/guard.hpp"
#include "reference/order/k_loop.hpp"

namespace ulpbench::bench {

__global__ void replay_fp64_elements(const DeviceProduct product, const ExactOperand a, const ExactOperand b,
                                     const KLoop loop) {
  const ResultElement element(product.extents);
  if (!element.exists) return;
  const StridedLine x = a[element.row];
  const StridedLine y = b[element.column];
  double total = 0;
  for (std::int64_t first = 0; first < loop.k; first += loop.part_length) {
    double part = 0;
    for (std::int64_t k = first; k < std::min(first + loop.part_length, loop.k); ++k) part = fma(x[k], y[k], part);
    total += part;
  }
  store(product.result, product.result_type, element.index, total);
}

__global__ void replay_measure_lines(const ExactOperand operand, const Conversion conversion, LineRange* ranges) {
  const std::int64_t line = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (line < operand.stored.batch * operand.stored.lines) ranges[line] = range_of_line(operand[line], conversion);
}

__global__ void replay_guard(const DeviceProduct product, const ExactOperand a, const LineRange* of_a,
                             const ExactOperand b, const LineRange* of_b) {
  const ResultElement element(product.extents);
  if (!element.exists) return;
  const std::optional<double> sum =
      guarded_sum(a[element.row], of_a[element.row], b[element.column], of_b[element.column]);
  if (sum) store(product.result, product.result_type, element.index, static_cast<float>(*sum));
}

}  // namespace ulpbench::bench
