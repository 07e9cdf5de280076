target_sources(ulpbench_bench PRIVATE frontier.cpp layers.cpp sweep.cpp table.cpp text.cpp)
