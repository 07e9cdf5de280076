// A user's kernel: a shared library that implements ulpbench/user_kernel.h, or any function of the caller's.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "bench/problem/problem.hpp"
#include "reference/numbers/view.hpp"
#include "ulpbench/user_kernel.h"

namespace ulpbench::bench {

/// A function of the caller's, set up on one problem, with operands and results in the caller's own memory.
/// Its members may throw: Unsupported declines the problem, and anything else fails the row.
class Call {
 public:
  virtual ~Call() = default;

  /// The stream that `launch` queues its work on.
  virtual kernels::Stream stream() const { return nullptr; }
  /// Whether `launch` returns only when its work is done, as on the host. Its time then includes the host's.
  virtual bool waits() const { return false; }
  virtual void launch() = 0;
  /// The dense result of the last launch. It is asked for after the time is taken, and stays valid until
  /// `release_result`.
  virtual View result() = 0;
  virtual void release_result() = 0;
  /// Its operands, dense and as they lie in memory, so that the benchmark can check that they are unchanged.
  virtual std::vector<View> operands() = 0;
};

/// The untimed launches before a call's first sample. A compiler may trace on the first, tune on the second and record
/// a graph on the third.
inline constexpr int kWarmUpCalls = 3;

struct UserKernel {
  std::string name;
  std::string intended;  ///< the variant whose arithmetic it means to have; may be empty
  /// A kernel has either the launchers of a library, or `prepare`.
  ulpbench_kernel library{};
  std::function<std::unique_ptr<Call>(const Problem&, const Operands&)> prepare;

  bool implements(Operation operation) const;
};

/// The name for a user's row. If one of our variants or a vendor's has it, it gets the prefix "user-".
std::string user_name(const std::string& wanted);

/// Throws std::invalid_argument if the interface has another version, or no launcher.
std::shared_ptr<const UserKernel> library_kernel(const ulpbench_kernel& interface, const std::string& default_name);
/// Throws std::invalid_argument, naming the file, if it cannot be used.
std::shared_ptr<const UserKernel> load_kernel(const std::filesystem::path& library);

/// The type as user_kernel.h names it.
ulpbench_type library_type(DType type);

/// Throws unless a call gave the shape and the type of the problem's result.
void require_result_of(const Problem& problem, const View& result);

}  // namespace ulpbench::bench
