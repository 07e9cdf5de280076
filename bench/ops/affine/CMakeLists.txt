target_sources(ulpbench_bench PRIVATE operation.cpp)
if(ULPBENCH_CUDA)
  target_sources(ulpbench_bench_gpu PRIVATE gpu/operation.cpp)
endif()
