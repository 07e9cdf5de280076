// Compiles fp16x3's kernels for thin products, and launches the one that the plan names. In such a product Prepare's
// pass over the long operand would cost more than all the rest. So these kernels split in registers.
#include "kernels/gemm/thin/few_results.cuh"
#include "kernels/gemm/thin/launch.hpp"
#include "kernels/gemm/thin/long_rows.cuh"
#include "kernels/gemm/thin/short_rows.cuh"

namespace ulpbench::kernels {
namespace {

ThinProduct by_length(const Mainloop& job, const ThinPlan& plan) {
  return {.long_operand = plan.long_is_b ? job.b : job.a,
          .short_operand = plan.long_is_b ? job.a : job.b,
          .long_is_b = plan.long_is_b,
          .output = job.output,
          .k = job.k,
          .batch = job.batch,
          .splits = job.splits,
          .k_per_split = job.k_per_split};
}

auto with_long_rows_launcher(const Mainloop& job, const ThinPlan& plan, auto body) {
  const ThinProduct product = by_length(job, plan);
  if (warps_for_long_rows(plan.short_side, job.k) == 16) {
    if (plan.short_side <= 8) return body(thin::LongRowsLauncher<1, 16, 3>(product));
    if (plan.short_side <= 16) return body(thin::LongRowsLauncher<2, 16, 2>(product));
    return body(thin::LongRowsLauncher<4, 16, 2>(product));
  }
  if (plan.short_side <= 32) return body(thin::LongRowsLauncher<4, 8, 4>(product));
  return body(thin::LongRowsLauncher<8, 8, 4>(product));
}

}  // namespace

bool can_split_in_registers(const Mainloop& job, const ThinPlan& plan) {
  if (plan.kernel != ThinKernel::long_rows) return plan.kernel == ThinKernel::short_rows;
  return is_aligned(job.a) && is_aligned(job.b) &&
         with_long_rows_launcher(job, plan, [](auto launcher) { return launcher.resident_clusters() > 0; });
}

void split_in_registers(const Mainloop& job, const ThinPlan& plan, Stream stream) {
  if (plan.kernel == ThinKernel::long_rows) {
    return with_long_rows_launcher(job, plan, [&](auto launcher) { launcher.launch(stream); });
  }
  const ThinProduct product = by_length(job, plan);
  if (job.k <= 16) return thin::launch_short_rows<1, 3>(product, stream);
  if (job.k <= 64) return thin::launch_short_rows<4, 2>(product, stream);
  if (job.k <= 128) return thin::launch_short_rows<8, 2>(product, stream);
  thin::launch_short_rows<16, 1>(product, stream);
}

bool can_multiply_few_results(const Preparation& job, const ThinPlan& plan) {
  return plan.kernel == ThinKernel::few_results && is_aligned(job.a.source) && is_aligned(job.b.source);
}

void multiply_few_results(Preparation job, const Mainloop& mainloop, Stream stream) {
  job.only_measures = true;
  prepare(job, stream);
  const Grid grid{dim3(mainloop.splits, job.batch), thin::kFewResultsThreads, stream};
  grid.launch("launching the thin product", thin::few_results_gemm, job, mainloop.output, mainloop.k_per_split);
}

}  // namespace ulpbench::kernels
