target_sources(ulpbench_reference PRIVATE order.cpp)
