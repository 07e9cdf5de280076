ulpbench_add_test(bench_tests SOURCES draws_test.cpp measure_test.cpp screen_test.cpp turns_test.cpp
                  LIBRARIES ulpbench_report)

if(ULPBENCH_CUDA)
  ulpbench_add_test(bench_gpu_tests
    SOURCES flawed_kernels.cu gpu_backend_test.cpp stopwatch_test.cu sustained_gpu_test.cpp user_kernel_gpu_test.cpp
    LIBRARIES ulpbench_bench_gpu)

  # The example, so that it keeps building.
  add_library(tiled_gemm MODULE ${PROJECT_SOURCE_DIR}/examples/kernel/tiled_gemm.cu)
  target_include_directories(tiled_gemm PRIVATE ${PROJECT_SOURCE_DIR}/kernels/include)
endif()
