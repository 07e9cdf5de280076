find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

set(hot_sources arithmetic/element.cpp arithmetic/order.cpp arithmetic/replay.cpp arithmetic/samples.cpp
                calls/setting.cpp faults/examiner.cpp faults/pattern.cpp)
set(steering_sources
  arithmetic/changes.cpp arithmetic/conversions.cpp arithmetic/describe.cpp arithmetic/guesses.cpp
  arithmetic/largest.cpp arithmetic/precision.cpp arithmetic/probe.cpp arithmetic/proof.cpp arithmetic/term_sizes.cpp
  arithmetic/reading.cpp arithmetic/reproducibility.cpp arithmetic/specials.cpp arithmetic/structure.cpp audit.cpp
  calls/caller.cpp calls/domain.cpp faults/condition.cpp faults/diagnosis.cpp faults/search.cpp faults/impression.cpp
  faults/noise.cpp faults/rounding.cpp faults/scales.cpp faults/shapes.cpp faults/shrink.cpp faults/terms.cpp
  faults/tolerance.cpp faults/values.cpp form.cpp report/c_reproduction.cpp report/json.cpp
  report/python_reproduction.cpp report/reproduction.cpp report/text.cpp report/verdict.cpp sizes/common.cpp
  sizes/smallest.cpp)

add_library(ulpbench_audit STATIC ${hot_sources} ${steering_sources})
target_link_libraries(ulpbench_audit PUBLIC ulpbench_verdict PRIVATE fmt::fmt nlohmann_json::nlohmann_json)
# Those that only steer compile much faster with little optimisation.
target_compile_options(ulpbench_audit PRIVATE $<$<CONFIG:Release>:-O1>)
set_source_files_properties(${hot_sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3>)
