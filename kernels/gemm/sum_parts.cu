// The last stage of a product whose K was split. The parts are added in rising k, so the bits do not depend on
// which block finished first.
#include <algorithm>

#include "kernels/gemm/epilogue.cuh"
#include "kernels/runtime/grid.cuh"
#include "kernels/runtime/integers.hpp"

namespace ulpbench::kernels {
namespace {

constexpr int kThreads = 128;

template <class Real>
__global__ void __launch_bounds__(kThreads) sum_split_k(Output parts, int splits, std::int64_t count, Output output) {
  for (std::int64_t i = std::int64_t{blockIdx.x} * kThreads + threadIdx.x; i < count;
       i += std::int64_t{gridDim.x} * kThreads) {
    const std::int64_t row = i / output.columns;
    const ResultIndex place{static_cast<int>(row / output.rows), static_cast<int>(row % output.rows),
                            static_cast<int>(i % output.columns)};
    const std::byte* first = parts.data + place.matrix * splits * parts.matrix_bytes + place.row * parts.pitch_bytes;
    Real total = 0;
#pragma unroll 8
    for (int part = 0; part < splits; ++part) {
      total += reinterpret_cast<const Real*>(first + part * parts.matrix_bytes)[place.column];
    }
    store_result(output, place, with_tensor_scale(output, total));
  }
}

}  // namespace

void sum_parts(const Output& parts, int splits, int batch, const Output& output, Stream stream) {
  const std::int64_t count = std::int64_t{batch} * output.rows * output.columns;
  const auto blocks = std::min<std::int64_t>(ceil_div(count, kThreads), 1 << 20);
  const Grid grid{dim3(blocks), kThreads, stream};
  const auto kernel = parts.type == Type::fp64 ? sum_split_k<double> : sum_split_k<float>;
  grid.launch("adding the parts of a split product", kernel, parts, splits, count, output);
}

}  // namespace ulpbench::kernels
