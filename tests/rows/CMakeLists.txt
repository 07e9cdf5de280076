find_package(nlohmann_json REQUIRED)

ulpbench_add_test(rows_tests SOURCES table_test.cpp LIBRARIES ulpbench_bench)
# A program of its own, so that the build under the sanitizers needs nothing of the benchmark.
ulpbench_add_test(result_file_tests SOURCES result_file_test.cpp LIBRARIES ulpbench_result_files nlohmann_json::nlohmann_json)
