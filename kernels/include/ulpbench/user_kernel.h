/* What a shared library exports so that `ulpbench run --kernel LIB.so` can time and check it. This is C, and needs
 * no other header of ulpbench or CUDA. A library built against one version keeps working with later releases. */
#ifndef ULPBENCH_USER_KERNEL_H
#define ULPBENCH_USER_KERNEL_H

/* NOLINTBEGIN(modernize-use-using, bugprone-reserved-identifier): C, and CUDA's own name for a stream */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ULPBENCH_KERNEL_VERSION 1

typedef enum {
  ULPBENCH_FP64,
  ULPBENCH_FP32,
  ULPBENCH_FP16,
  ULPBENCH_BF16,
  ULPBENCH_E4M3,
  ULPBENCH_E5M2,
  ULPBENCH_INT8,
  ULPBENCH_INT16,
  ULPBENCH_INT32,
  ULPBENCH_INT64,
  ULPBENCH_BOOL
} ulpbench_type;

/* What a launcher returns. Any other value is a failure, such as a cudaError_t. */
enum { ULPBENCH_OK = 0, ULPBENCH_UNSUPPORTED = -1 };

/* All arrays are on the device, dense, row-major and aligned to 256 bytes. A launcher queues its work on `stream`
 * and returns without waiting. The workspace is zeroed once, and keeps what earlier calls left in it. */
typedef struct {
  struct CUstream_st* stream; /* a cudaStream_t */
  void* workspace;
  size_t workspace_bytes;
} ulpbench_launch;

/* C = A·B for each matrix of the batch. A is M×K and C is M×N. */
typedef struct {
  int64_t batch, m, n, k;
  int b_is_n_by_k; /* 1 in layout nt; 0 in layout nn, where B is K×N */
  ulpbench_type operand_type, result_type;
  const void* a;
  const void* b;
  void* c;
} ulpbench_gemm;

/* x is outer × length × inner, and y, its sum over the middle axis, is outer × inner. */
typedef struct {
  int64_t outer, length, inner;
  ulpbench_type operand_type, result_type;
  const void* x;
  void* y;
} ulpbench_sum;

/* Any member but `version` may be null. */
typedef struct {
  int version;          /* ULPBENCH_KERNEL_VERSION */
  const char* name;     /* of its rows; the default is the library's file name */
  const char* intended; /* the variant of `ulpbench list` whose arithmetic it means to have */
  int (*gemm)(const ulpbench_gemm* problem, const ulpbench_launch* launch);
  int (*sum)(const ulpbench_sum* problem, const ulpbench_launch* launch);
  size_t (*gemm_workspace_bytes)(const ulpbench_gemm* problem);
  size_t (*sum_workspace_bytes)(const ulpbench_sum* problem);
} ulpbench_kernel;

/* The one function that the library defines. What it points to must last as long as the library is loaded. */
__attribute__((visibility("default"))) const ulpbench_kernel* ulpbench_get_kernel(void);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-use-using, bugprone-reserved-identifier) */

#endif
