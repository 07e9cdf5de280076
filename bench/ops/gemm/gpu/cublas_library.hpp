// cuBLASLt, loaded on first use. Our own kernels then need no more than a driver.
#pragma once

#include <cublasLt.h>

#include <memory>

#include "bench/gpu/toolkit_library.hpp"

namespace ulpbench::bench {

struct CublasLibrary {
  explicit CublasLibrary(void* its_handle) : handle(its_handle) {}

  void* handle;
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is declared, not evaluated
#define FUNCTION(name) decltype(&::name) name = library_function<decltype(::name)>(handle, #name)
  FUNCTION(cublasLtCreate);
  FUNCTION(cublasLtDestroy);
  FUNCTION(cublasLtGetStatusString);
  FUNCTION(cublasLtGetVersion);
  FUNCTION(cublasLtMatmul);
  FUNCTION(cublasLtMatmulAlgoConfigGetAttribute);
  FUNCTION(cublasLtMatmulAlgoGetHeuristic);
  FUNCTION(cublasLtMatmulDescCreate);
  FUNCTION(cublasLtMatmulDescDestroy);
  FUNCTION(cublasLtMatmulDescSetAttribute);
  FUNCTION(cublasLtMatmulPreferenceCreate);
  FUNCTION(cublasLtMatmulPreferenceDestroy);
  FUNCTION(cublasLtMatmulPreferenceSetAttribute);
  FUNCTION(cublasLtMatrixLayoutCreate);
  FUNCTION(cublasLtMatrixLayoutDestroy);
  FUNCTION(cublasLtMatrixLayoutSetAttribute);
#undef FUNCTION
};

/// The one that the process has already loaded, such as PyTorch's, or else the system's or the CUDA Toolkit's.
/// Throws Unsupported if there is none.
const CublasLibrary& cublas();

/// Throws Unsupported or std::runtime_error, saying what was being done, unless `status` is success.
void check_blas(cublasStatus_t status, const char* doing);

template <class Opaque>
using Owned = std::unique_ptr<Opaque, cublasStatus_t (*)(Opaque*)>;

template <class Opaque, class Create, class... Arguments>
Owned<Opaque> create(Create create_function, cublasStatus_t (*destroy)(Opaque*), Arguments... arguments) {
  Opaque* created = nullptr;
  check_blas(create_function(&created, arguments...), "creating a descriptor");
  return {created, destroy};
}

/// The value must have exactly the type that the attribute documents.
template <class Setter, class Opaque, class Attribute, class Value>
void set(Setter setter, Opaque* descriptor, Attribute attribute, Value value) {
  check_blas(setter(descriptor, attribute, static_cast<const void*>(&value), sizeof(Value)), "setting an attribute");
}

}  // namespace ulpbench::bench
