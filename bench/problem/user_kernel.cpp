#include "bench/problem/user_kernel.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "reference/numbers/float_mode.hpp"

namespace ulpbench::bench {

bool UserKernel::implements(Operation operation) const {
  if (prepare) return true;
  switch (operation) {  // The launchers that user_kernel.h has.
    case Operation::gemm: return library.gemm != nullptr;
    case Operation::sum: return library.sum != nullptr;
    case Operation::affine: return false;
  }
  return false;
}

std::string user_name(const std::string& wanted) {
  const bool is_taken = std::ranges::count(variants(), wanted, &Variant::name) > 0 ||
                        std::ranges::count(moduli_sweep(), wanted, &Variant::name) > 0;
  return is_taken ? "user-" + wanted : wanted;
}

std::shared_ptr<const UserKernel> library_kernel(const ulpbench_kernel& interface, const std::string& default_name) {
  if (interface.version != ULPBENCH_KERNEL_VERSION) {
    throw std::invalid_argument(fmt::format("it has version {} of ulpbench/user_kernel.h, and this program reads {}",
                                            interface.version, ULPBENCH_KERNEL_VERSION));
  }
  if (!interface.gemm && !interface.sum) throw std::invalid_argument("it has neither a gemm nor a sum launcher");
  return std::make_shared<UserKernel>(
      UserKernel{.name = user_name(interface.name && *interface.name ? interface.name : default_name),
                 .intended = interface.intended ? interface.intended : "",
                 .library = interface});
}

std::shared_ptr<const UserKernel> load_kernel(const std::filesystem::path& library) {
  const DefaultFloatMode mode;  // Loading a library that was linked with -ffast-math would change it for good.
  try {
    // A bare name would be looked for on the library path. The library is never closed: its CUDA runtime
    // unregisters its kernels at exit.
    void* handle = dlopen(std::filesystem::absolute(library).c_str(), RTLD_NOW | RTLD_LOCAL);
    if (!handle) throw std::invalid_argument(dlerror());
    const auto get_kernel = reinterpret_cast<decltype(&ulpbench_get_kernel)>(dlsym(handle, "ulpbench_get_kernel"));
    if (!get_kernel) throw std::invalid_argument("it does not export ulpbench_get_kernel; see ulpbench/user_kernel.h");
    const ulpbench_kernel* interface = get_kernel();
    if (!interface) throw std::invalid_argument("its ulpbench_get_kernel returned null");
    return library_kernel(*interface, library.stem().string());
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(fmt::format("--kernel {}: {}", library.string(), error.what()));
  }
}

ulpbench_type library_type(DType type) {
  switch (type) {
    case DType::fp64: return ULPBENCH_FP64;
    case DType::fp32: return ULPBENCH_FP32;
    case DType::fp16: return ULPBENCH_FP16;
    case DType::bf16: return ULPBENCH_BF16;
    case DType::e4m3: return ULPBENCH_E4M3;
    case DType::e5m2: return ULPBENCH_E5M2;
    case DType::int8: return ULPBENCH_INT8;
    case DType::int16: return ULPBENCH_INT16;
    case DType::int32: return ULPBENCH_INT32;
    case DType::int64: return ULPBENCH_INT64;
    case DType::boolean: return ULPBENCH_BOOL;
  }
  return {};
}

void require_result_of(const Problem& problem, const View& result) {
  if (result.shape != result_shape(problem)) {
    throw std::runtime_error(fmt::format("its result has the shape {}, and should have {}", to_string(result.shape),
                                         to_string(result_shape(problem))));
  }
  if (result.type != problem.result) {
    throw Unsupported(
        fmt::format("it returns {}, and this problem's result is {}", name_of(result.type), name_of(problem.result)));
  }
}

}  // namespace ulpbench::bench
