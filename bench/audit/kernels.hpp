// The kernels that `ulpbench audit` can name: a variant, or the one in a shared library.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "bench/problem/operation.hpp"
#include "judge/audit/kernel.hpp"

namespace ulpbench::bench {

/// The flags, as typed. Empty means the default. One of `variant` and `library` is given.
struct AuditSubject {
  Operation operation = Operation::gemm;
  std::string variant;
  std::string library;
  std::string result_dtype;
  std::string path;
  std::string split_k;
  std::string backend;  ///< gpu or model
  std::string arch;
  std::optional<int> device;
};

/// Without a GPU one of our variants is replayed, and `on_note` is told so. Throws std::invalid_argument, naming the
/// flag.
std::unique_ptr<audit::Kernel> audit_kernel(
    const AuditSubject& subject, const std::function<void(const std::string&)>& on_note = [](auto&&) {});

/// The problem that one call of an audit poses, with the usual result type. The arrays are dense, except that the last
/// may be transposed. A sum is over the last axis.
Problem problem_of(const OperationModule& module, std::span<const audit::Array> operands);

/// Without a result type the kernel returns the usual one, or the operands' own if the contender declines that. This is
/// in ulpbench_gpu.so, which exports the pointer. The device is the thread's current one while the kernel lives.
std::unique_ptr<audit::Kernel> make_audited_kernel(int device, const OperationModule& module,
                                                   const Contender& contender, std::optional<DType> result);
extern "C" decltype(&make_audited_kernel) const ulpbench_gpu_make_audited_kernel;

}  // namespace ulpbench::bench
