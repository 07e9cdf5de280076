find_package(Eigen3 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

add_library(ulpbench_explain STATIC
  diagnosis.cpp explain.cpp integers.cpp other_activation.cpp
  formula/activation.cpp formula/formula.cpp formula/observed.cpp formula/sample.cpp formula/scales.cpp
  formula/shapes.cpp formula/terms.cpp formula/value_range.cpp
  arithmetic/affine_replays.cpp arithmetic/assess.cpp arithmetic/casting.cpp arithmetic/casts.cpp
  arithmetic/epilogue.cpp arithmetic/fit.cpp arithmetic/fixed_point.cpp arithmetic/guesses.cpp
  arithmetic/matches.cpp arithmetic/misfits.cpp arithmetic/noise.cpp arithmetic/orders.cpp
  arithmetic/patterns.cpp arithmetic/predict.cpp arithmetic/replay_runs.cpp arithmetic/replays.cpp
  arithmetic/special_values.cpp arithmetic/confidence.cpp
  faults/addressing_faults.cpp faults/factor_faults.cpp faults/faults.cpp faults/foreign_values.cpp
  faults/local_faults.cpp faults/region.cpp faults/scale_faults.cpp faults/term_change.cpp faults/term_faults.cpp
  faults/term_model.cpp faults/term_proposals.cpp faults/term_search.cpp faults/weighing.cpp faults/wirings.cpp
  report/accuracy.cpp report/advice.cpp report/causes.cpp report/evidence.cpp report/expectation.cpp report/phrases.cpp
  report/print.cpp report/usual_accuracy.cpp
  arithmetic/quantiser_choices.cpp arithmetic/quantisers.cpp faults/code_faults.cpp faults/scale_slips.cpp)
add_library(ulpbench::explain ALIAS ulpbench_explain)
target_include_directories(ulpbench_explain PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
# Eigen and nlohmann_json are only headers, so users of the installed library need neither.
target_link_libraries(ulpbench_explain
  PUBLIC ulpbench_reference ulpbench_verdict
  PRIVATE fmt::fmt $<BUILD_INTERFACE:Eigen3::Eigen> $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
# -O3 builds slower and runs no faster. The two flags change no value, and let loops with comparisons run on vectors.
target_compile_options(ulpbench_explain PRIVATE $<$<CONFIG:Release>:-O2> -fno-trapping-math -fno-math-errno)
# `omp simd` needs no runtime. Threads come from reference/numbers/threads.hpp.
target_compile_options(ulpbench_explain PRIVATE -fopenmp-simd)
# This file only ranks elements, so its roundings do not matter, and fusing doubles its speed.
set_source_files_properties(arithmetic/predict.cpp PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)
