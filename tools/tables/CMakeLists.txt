# Maintainers' tool behind tools/figures. It is not installed.
add_library(ulpbench_figures_core STATIC documents.cpp layer_tables.cpp markdown.cpp pictures.cpp ratio_table.cpp
            tables.cpp)
target_link_libraries(ulpbench_figures_core PUBLIC ulpbench_report PRIVATE ulpbench_reference fmt::fmt)

add_executable(ulpbench_figures main.cpp)
target_link_libraries(ulpbench_figures PRIVATE ulpbench_figures_core)
set_target_properties(ulpbench_figures PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
