find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

add_library(ulpbench_report STATIC
  advice.cpp choose_problem.cpp compare.cpp compare_contexts.cpp compare_text.cpp json_output.cpp limits.cpp
  page_data.cpp pick.cpp pick_text.cpp query.cpp report.cpp results.cpp row_json.cpp same_products.cpp
  rows/frontier.cpp rows/layers.cpp rows/presentation.cpp rows/sweep.cpp rows/table.cpp rows/text.cpp)
target_link_libraries(ulpbench_report PUBLIC ulpbench_bench PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
target_compile_options(ulpbench_report PRIVATE $<$<CONFIG:Release>:-O1>)  # Nothing here is hot.

# Defines the function of embedded.hpp that returns these files.
function(ulpbench_embed function)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  list(JOIN ARGN "|" files)
  add_custom_command(OUTPUT ${output} DEPENDS embed.cmake ${ARGN} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DOUTPUT=${output} -DFUNCTION=${function} "-DFILES=${files}"
            -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake)
  target_sources(ulpbench_report PRIVATE ${output})
endfunction()

file(GLOB shipped_results CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/results/h100/*.json)
ulpbench_embed(shipped_result_files ${shipped_results})

file(GLOB page CONFIGURE_DEPENDS page/*.html page/*.css page/*.js)
ulpbench_embed(page_files ${page})

find_file(ULPBENCH_CHART_JS chart.min.js PATH_SUFFIXES share/javascript/chart.js
          DOC "Chart.js 3, which `ulpbench report` inlines")
if(ULPBENCH_CHART_JS)
  ulpbench_embed(chart_library_files ${ULPBENCH_CHART_JS})
else()
  message(STATUS "Chart.js was not found, so `ulpbench report` will not work. Its package is libjs-chart.js.")
  ulpbench_embed(chart_library_files)
endif()
