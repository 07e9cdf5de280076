find_package(nlohmann_json REQUIRED)

ulpbench_add_test(report_tests SOURCES commands_test.cpp compare_test.cpp figures_test.cpp layers_test.cpp
                  mutation_test.cpp pick_test.cpp report_test.cpp table_test.cpp
                  LIBRARIES ulpbench_figures_core nlohmann_json::nlohmann_json)
ulpbench_test_program(report_tests)
