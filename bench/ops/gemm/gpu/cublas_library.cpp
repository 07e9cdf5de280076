#include "bench/ops/gemm/gpu/cublas_library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include "bench/problem/problem.hpp"

namespace ulpbench::bench {
namespace {

void* open_library() {
  const std::string name = fmt::format("libcublasLt.so.{}", CUBLAS_VER_MAJOR);
  // A framework may have been built for another CUDA than we were. The functions that we call are the same in these.
  for (const char* loaded : {name.c_str(), "libcublasLt.so.13", "libcublasLt.so.12"}) {
    if (void* handle = dlopen(loaded, RTLD_NOW | RTLD_NOLOAD)) return handle;
  }
  for (const std::string& file : {name, ULPBENCH_CUBLAS_FOLDER "/" + name}) {
    if (void* handle = dlopen(file.c_str(), RTLD_NOW)) return handle;
  }
  throw Unsupported(fmt::format("{} was not found; add its folder to LD_LIBRARY_PATH", name));
}

}  // namespace

void* CublasLibrary::find(const char* name) const {
  void* function = dlsym(handle, name);
  if (function == nullptr) throw Unsupported(fmt::format("this cuBLASLt lacks {}", name));
  return function;
}

const CublasLibrary& cublas() {
  static const CublasLibrary library(open_library());
  return library;
}

void check_blas(cublasStatus_t status, const char* doing) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  if (status == CUBLAS_STATUS_NOT_SUPPORTED) throw Unsupported("cuBLASLt does not support this problem");
  throw std::runtime_error(fmt::format("cuBLASLt error while {}: {}", doing, cublas().cublasLtGetStatusString(status)));
}

}  // namespace ulpbench::bench
