// The replay of Multiplier::exact: a thread for each element, with the CPU's own functions.
#pragma once

#include "bench/ops/gemm/gpu/replay/device_replay.hpp"
#include "bench/ops/gemm/gpu/replay/planes.cuh"
#include "reference/gemm/integer_lines.hpp"

namespace ulpbench::bench {

/// An operand as doubles, batch×K×lines so that neighbouring threads read neighbours, and each line's shift.
struct ExactOperand {
  StoredOperand stored;
  double* values;
  int* shifts;

  /// A shift takes the room of one more value.
  static std::size_t doubles_for(std::int64_t lines, std::int64_t k) { return lines * (k + 1); }

  /// The line is counted through the batch.
  __device__ StridedLine operator[](std::int64_t line) const {
    return {values + line / stored.lines * stored.lines * stored.k + line % stored.lines, stored.lines, stored.k};
  }
};

/// This thread's element, and its lines, counted through the batch.
struct ResultElement {
  __device__ explicit ResultElement(const GemmExtents& extents)
      : index(std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x),
        row(index / extents.n),
        column(row / extents.m * extents.n + index % extents.n),
        exists(row < extents.batch * extents.m) {}

  std::int64_t index;
  std::int64_t row;
  std::int64_t column;
  bool exists;
};

__global__ void replay_gather_lines(const ExactOperand operand, const Conversion conversion, const int moduli) {
  const StoredOperand& stored = operand.stored;
  const std::int64_t line = std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (line >= stored.batch * stored.lines) return;
  const StridedLine values = operand[line];
  for (std::int64_t k = 0; k < stored.k; ++k) {
    const std::int64_t index = stored.k_last ? line * stored.k + k : &values[k] - operand.values;
    if (stored.type == DType::fp64 && conversion.format == Format::fp64) {
      values[k] = static_cast<const double*>(stored.data)[index];
    } else {
      const float value = load_as_fp32(stored.data, stored.type, index);
      values[k] = conversion.format == Format::fp64 ? value : convert(value, conversion);
    }
  }
  operand.shifts[line] = moduli > 0 ? round_to_integers(values, moduli) : 0;
}

__global__ void replay_exact_elements(const DeviceProduct product, const ExactOperand a, const ExactOperand b,
                                      const int moduli) {
  const auto [index, row, column, exists] = ResultElement(product.extents);
  if (!exists) return;
  const StridedLine x = a[row];
  const StridedLine y = b[column];
  const Format result = format_of(product.result_type);
  if (moduli > 0) {
    return store(product.result, product.result_type, index,
                 integer_dot(x, a.shifts[row], y, b.shifts[column], result));
  }
  ExactFloatDot sum;
  for (std::int64_t i = 0; i < x.length; ++i) sum.add(x[i] * y[i]);
  store(product.result, product.result_type, index, sum.rounded(result));
}

}  // namespace ulpbench::bench
