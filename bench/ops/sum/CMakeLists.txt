target_sources(ulpbench_bench PRIVATE operation.cpp truth.cpp)
if(ULPBENCH_CUDA)
  target_sources(ulpbench_bench_gpu PRIVATE gpu/cub.cu gpu/operation.cpp)
endif()
