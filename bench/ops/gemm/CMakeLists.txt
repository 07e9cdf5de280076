target_sources(ulpbench_bench PRIVATE check.cpp operation.cpp screen.cpp truth.cpp)
if(ULPBENCH_CUDA)
  target_sources(ulpbench_bench_gpu PRIVATE
    gpu/cublas.cpp gpu/cublas_library.cpp gpu/emulation.cpp gpu/operation.cpp gpu/replay/device_replay.cu
    gpu/packed_weight.cpp gpu/scale_sums.cu gpu/screen.cu gpu/staging.cpp $<TARGET_OBJECTS:ulpbench_peer_casts>)

  add_library(ulpbench_peer_casts OBJECT gpu/cast.cu)
  target_link_libraries(ulpbench_peer_casts PRIVATE ulpbench_bench CUDA::cudart_static)
  ulpbench_convert_fp8_natively(ulpbench_peer_casts)
endif()
