find_package(fmt REQUIRED)

add_library(ulpbench_verdict STATIC location.cpp verdict.cpp wording.cpp)
target_include_directories(ulpbench_verdict PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(ulpbench_verdict PUBLIC ulpbench_reference PRIVATE fmt::fmt)
