# A library of its own, so that the kernels are optimised although the tests are not.
add_library(audit_stand_ins STATIC library_orders.cpp stand_in.cpp)
target_link_libraries(audit_stand_ins PUBLIC ulpbench_audit)

ulpbench_add_test(audit_tests SOURCES arithmetic_test.cpp command_test.cpp faults_test.cpp c_lines_test.cpp
                                      values_test.cpp verdict_test.cpp
                  LIBRARIES audit_stand_ins ulpbench_bench)
ulpbench_test_program(audit_tests)
target_compile_definitions(audit_tests PRIVATE ULPBENCH_COMPILER="${CMAKE_CXX_COMPILER}")
