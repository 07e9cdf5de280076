#include "bench/runner/user_kernel.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

namespace ulpbench::bench {

UserKernel::UserKernel(const ulpbench_kernel& interface, const std::string& default_name) {
  if (interface.version != ULPBENCH_KERNEL_VERSION) {
    throw std::invalid_argument(fmt::format("it has version {} of ulpbench/user_kernel.h, and this program reads {}",
                                            interface.version, ULPBENCH_KERNEL_VERSION));
  }
  interface_ = interface;
  if (!interface.gemm && !interface.sum) throw std::invalid_argument("it has neither a gemm nor a sum launcher");
  name_ = interface.name && *interface.name ? interface.name : default_name;
  // A row must never pass for one of the table's.
  if (std::ranges::count(variants(), name_, &Variant::name) > 0) name_ = "user-" + name_;
}

std::shared_ptr<const UserKernel> UserKernel::load(const std::filesystem::path& library) {
  try {
    // A bare name would be looked for on the library path. The library is never closed: its CUDA runtime
    // unregisters its kernels at exit.
    void* handle = dlopen(std::filesystem::absolute(library).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (!handle) throw std::invalid_argument(dlerror());
    const auto get_kernel = reinterpret_cast<decltype(&ulpbench_get_kernel)>(dlsym(handle, "ulpbench_get_kernel"));
    if (!get_kernel) throw std::invalid_argument("it does not export ulpbench_get_kernel; see ulpbench/user_kernel.h");
    const ulpbench_kernel* interface = get_kernel();
    if (!interface) throw std::invalid_argument("its ulpbench_get_kernel returned null");
    return std::make_shared<UserKernel>(*interface, library.stem().string());
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(fmt::format("--kernel {}: {}", library.string(), error.what()));
  }
}

bool UserKernel::implements(Operation op) const {
  return (op == Operation::gemm && interface_.gemm) || (op == Operation::sum && interface_.sum);
}

}  // namespace ulpbench::bench
