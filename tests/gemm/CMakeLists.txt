add_library(hard_products OBJECT hard_products.cpp)
target_link_libraries(hard_products PUBLIC ulpbench_launch ulpbench_mpfr)

ulpbench_add_test(gemm_plan_tests SOURCES plan_test.cpp thin_plan_test.cpp LIBRARIES ulpbench_plans)
ulpbench_add_test(gemm_codes_tests SOURCES code_rules_test.cpp LIBRARIES ulpbench_launch)
ulpbench_add_test(gemm_exact_tests SOURCES exact_replay_test.cpp guard_test.cpp residues_test.cpp LIBRARIES hard_products)
if(ULPBENCH_CUDA)
  ulpbench_add_test(gemm_gpu_tests
    SOURCES any_plan_test.cpp decoding_test.cpp device_product.cpp exact_gpu_test.cpp green_context_test.cpp guard_gpu_test.cpp
            launcher_test.cpp replay_equality_test.cpp thin_test.cpp
    LIBRARIES ulpbench_launch_gpu hard_products)
endif()
