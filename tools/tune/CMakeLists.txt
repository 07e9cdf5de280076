# Maintainers' tools for the wgmma cost model. They are not installed.
find_package(CLI11 REQUIRED)

find_package(Eigen3 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)

add_executable(fit_cost fit_cost.cpp)
target_link_libraries(fit_cost PRIVATE Eigen3::Eigen fmt::fmt ulpbench_plans)
target_compile_options(fit_cost PRIVATE -O1)

if(ULPBENCH_CUDA)
  add_executable(time_plans gpu/time_plans.cpp)
  target_link_libraries(time_plans PRIVATE CLI11::CLI11 ulpbench_bench_gpu)
  target_compile_options(time_plans PRIVATE -O1)
endif()
