#include "bench/ops/gemm/gpu/cublas_library.hpp"

#include <fmt/format.h>

#include "bench/problem/problem.hpp"

namespace ulpbench::bench {
namespace {

void* open_library() {
  if (void* handle = open_toolkit_library("libcublasLt")) return handle;
  throw Unsupported(
      fmt::format("libcublasLt.so.{} was not found; add its folder to LD_LIBRARY_PATH", CUBLAS_VER_MAJOR));
}

}  // namespace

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
