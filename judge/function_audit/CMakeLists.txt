find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

add_library(ulpbench_function_audit STATIC
  draws.cpp examiner.cpp function_audit.cpp report.cpp size_draws.cpp symptoms.cpp trial.cpp trial_runner.cpp)
target_link_libraries(ulpbench_function_audit PUBLIC ulpbench_audit ulpbench_check
                      PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
target_compile_options(ulpbench_function_audit PRIVATE $<$<CONFIG:Release>:-O1>)
