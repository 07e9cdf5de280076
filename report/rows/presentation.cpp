#include "report/rows/presentation.hpp"

#include "bench/ops/list.hpp"

namespace ulpbench::report {

Presentation presentation_of(std::string_view op) {
  const bench::OperationModule* module = bench::find_module(op);
  if (module == nullptr) return {};
  switch (module->traits.operation) {
    case Operation::gemm:
      return {.headline_shape = "4096x4096x4096",
              .counts_flops = true,
              .last_extent_name = 'K',
              .vendor = "cuBLAS",
              .descriptor = "Gemm",
              .python_call = "matmul(a, b"};
    case Operation::sum:
      return {.headline_shape = "268435456",
              .order_may_vary = true,
              .vendor = "CUDA",
              .descriptor = "Sum",
              .python_call = "sum(x"};
    case Operation::affine: return {.headline_shape = "16777216", .vendor = "CUDA", .descriptor = "Affine"};
  }
  return {};
}

Figure throughput_of(const Row& row) { return presentation_of(row.op).counts_flops ? row.tflops : row.gbytes_per_s; }
std::string_view throughput_unit(const Row& row) { return presentation_of(row.op).counts_flops ? "TFLOP/s" : "GB/s"; }

}  // namespace ulpbench::report
