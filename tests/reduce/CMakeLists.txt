ulpbench_add_test(reduce_tests SOURCES doubles_test.cpp exact_test.cpp replay_test.cpp
                  LIBRARIES ulpbench_launch ulpbench_mpfr)
if(ULPBENCH_CUDA)
  ulpbench_add_test(reduce_gpu_tests SOURCES gpu_test.cpp LIBRARIES ulpbench_launch ulpbench_kernels)
endif()
