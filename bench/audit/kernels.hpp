// The kernels that `ulpbench audit` can name: a variant, or the one in a shared library.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "judge/audit/kernel.hpp"
#include "ulpbench/variants.hpp"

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

}  // namespace ulpbench::bench
