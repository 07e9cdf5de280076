find_package(nlohmann_json REQUIRED)

add_library(ulpbench_result_files STATIC backup.cpp csv.cpp csv_cells.cpp fields.cpp json.cpp result_file.cpp row.cpp)
target_link_libraries(ulpbench_result_files PUBLIC ulpbench_whole_file
                                            PRIVATE ulpbench_reference fmt::fmt nlohmann_json::nlohmann_json)
