// The launchers of the kernels that a ThinPlan names.
#pragma once

#include "kernels/gemm/stages.hpp"
#include "kernels/gemm/thin_plan.hpp"

namespace ulpbench::kernels {

/// Whether the plan has a kernel on the CUDA cores that can stand in for the mainloop on these operands.
bool can_run_thin_ffma(const Mainloop& job, const ThinPlan& plan);
void run_thin_ffma(const Mainloop& job, const ThinPlan& plan, Stream stream);

/// Whether the plan has a kernel that can take these operands as they are stored, and stand in for all three stages.
bool can_split_in_registers(const Mainloop& job, const ThinPlan& plan);
/// `job.output` is the result itself, even when K is split.
void split_in_registers(const Mainloop& job, const ThinPlan& plan, Stream stream);

/// The same for a kernel that stands in for Prepare and the mainloop.
bool can_multiply_few_results(const Preparation& job, const ThinPlan& plan);
void multiply_few_results(Preparation job, const Mainloop& mainloop, Stream stream);

}  // namespace ulpbench::kernels
