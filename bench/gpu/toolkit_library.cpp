#include "bench/gpu/toolkit_library.hpp"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <fmt/format.h>

#include "bench/problem/problem.hpp"

namespace ulpbench::bench {

void* open_toolkit_library(std::string_view name) {
  constexpr int kBuiltFor = CUDART_VERSION / 1000;
  // A framework may have been built for another CUDA than we were. The functions that we call are the same in these.
  for (const int version : {kBuiltFor, 13, 12}) {
    if (void* loaded = dlopen(fmt::format("{}.so.{}", name, version).c_str(), RTLD_NOW | RTLD_NOLOAD)) return loaded;
  }
  for (const char* folder : {"", ULPBENCH_CUBLASLT_FOLDER "/", ULPBENCH_CUPTI_FOLDER "/"}) {
    if (void* library = dlopen(fmt::format("{}{}.so.{}", folder, name, kBuiltFor).c_str(), RTLD_NOW)) return library;
  }
  return nullptr;
}

void* library_symbol(void* library, const char* name) {
  void* symbol = dlsym(library, name);
  if (symbol == nullptr) throw Unsupported(fmt::format("this CUDA Toolkit lacks {}", name));
  return symbol;
}

}  // namespace ulpbench::bench
