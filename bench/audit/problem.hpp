// What the audited kernels on the host and on the GPU share. This header needs no CUDA.
#pragma once

#include "bench/problem/operation.hpp"
#include "judge/audit/kernel.hpp"

namespace ulpbench::bench {

/// The problem that one call of an audit poses, with the usual result type. The arrays are dense, except that the last
/// may be transposed. A sum is over the last axis.
Problem problem_of(const OperationModule& module, std::span<const audit::Array> operands);

/// Without a result type the kernel returns the usual one, or the operands' own if the contender declines that. This is
/// in ulpbench_gpu.so, which exports the pointer. The device is the thread's current one while the kernel lives.
std::unique_ptr<audit::Kernel> make_audited_kernel(int device, const OperationModule& module,
                                                   const Contender& contender, std::optional<DType> result);
extern "C" decltype(&make_audited_kernel) const ulpbench_gpu_make_audited_kernel;

}  // namespace ulpbench::bench
