find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

add_library(ulpbench_check STATIC
  arguments.cpp bias.cpp causes.cpp check.cpp errors.cpp experiments.cpp floats.cpp integers.cpp noise.cpp report.cpp
  reruns.cpp row_factors.cpp sizes.cpp target.cpp)
target_link_libraries(ulpbench_check PUBLIC ulpbench_verdict PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
target_compile_options(ulpbench_check PRIVATE $<$<CONFIG:Release>:-O2> -fno-trapping-math -fno-math-errno -fopenmp-simd)
