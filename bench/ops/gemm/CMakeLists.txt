target_sources(ulpbench_bench PRIVATE check.cpp operation.cpp screen.cpp truth.cpp)
if(ULPBENCH_CUDA)
  target_sources(ulpbench_bench_gpu PRIVATE
    gpu/cublas.cpp gpu/cublas_library.cpp gpu/emulation.cpp gpu/operation.cpp gpu/replay/device_replay.cu
    gpu/screen.cu gpu/staging.cpp $<TARGET_OBJECTS:ulpbench_peer_casts>)

  add_library(ulpbench_peer_casts OBJECT gpu/cast.cu)
  target_link_libraries(ulpbench_peer_casts PRIVATE ulpbench_bench CUDA::cudart_static)
  ulpbench_convert_fp8_natively(ulpbench_peer_casts)

  # Only cuBLASLt's header is needed. The library is loaded on first use, from here if the loader knows no other.
  get_target_property(cublas_headers CUDA::cublasLt INTERFACE_INCLUDE_DIRECTORIES)
  get_target_property(cublas_library CUDA::cublasLt IMPORTED_LOCATION)
  cmake_path(GET cublas_library PARENT_PATH cublas_folder)
  target_include_directories(ulpbench_bench_gpu SYSTEM PRIVATE ${cublas_headers})
  target_compile_definitions(ulpbench_bench_gpu PRIVATE ULPBENCH_CUBLAS_FOLDER="${cublas_folder}")
endif()
