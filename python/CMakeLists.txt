# The target ulpbench_python leaves an importable package in python/ulpbench of the build folder.

# FindPython would keep the headers and the file suffix of the interpreter that it found last time.
if(NOT ULPBENCH_PYTHON STREQUAL "${ULPBENCH_LAST_PYTHON}")
  get_cmake_property(remembered CACHE_VARIABLES)
  list(FILTER remembered INCLUDE REGEX "^(_Python|NB)_")
  foreach(variable IN LISTS remembered)
    unset(${variable} CACHE)
  endforeach()
  set(ULPBENCH_LAST_PYTHON ${ULPBENCH_PYTHON} CACHE INTERNAL "")
endif()
set(Python_EXECUTABLE ${ULPBENCH_PYTHON})
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_DIR
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)
find_package(fmt REQUIRED)

set(package ${CMAKE_CURRENT_BINARY_DIR}/ulpbench)

nanobind_add_module(ulpbench_extension NOMINSIZE NB_SUPPRESS_WARNINGS
  bindings/arrays.cpp
  bindings/audit.cpp
  bindings/check.cpp
  bindings/explain.cpp
  bindings/function_audit.cpp
  bindings/keywords.cpp
  bindings/launch.cpp
  bindings/long_call.cpp
  bindings/module.cpp
  bindings/python_call.cpp
  bindings/quantized.cpp
  bindings/replay.cpp
  bindings/results.cpp
  bindings/run.cpp
  bindings/variants.cpp
)
target_link_libraries(ulpbench_extension PRIVATE
  fmt::fmt
  ulpbench_audit
  ulpbench_bench
  ulpbench_check
  ulpbench_report
  ulpbench_explain
  ulpbench_function_audit
  ulpbench_race
  ulpbench_reference
)
target_compile_definitions(ulpbench_extension PRIVATE ULPBENCH_VERSION="${PROJECT_VERSION}")
target_compile_options(ulpbench_extension PRIVATE -O1)  # The bindings only convert.
target_compile_options(nanobind-static PRIVATE -w)
target_link_options(ulpbench_extension PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(ulpbench_extension PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})

# By its short name, the extension is imported without the package, and so without NumPy, which pip's build lacks.
nanobind_add_stub(ulpbench_stub MODULE _core OUTPUT ${package}/_core.pyi PYTHON_PATH ${package}
                  DEPENDS ulpbench_extension)

add_custom_target(ulpbench_python ALL VERBATIM
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${CMAKE_CURRENT_SOURCE_DIR}/ulpbench ${package})
add_dependencies(ulpbench_python ulpbench_stub)
if(ULPBENCH_CUDA)
  add_dependencies(ulpbench_python ulpbench_gpu)
  add_custom_command(TARGET ulpbench_python POST_BUILD VERBATIM
    COMMAND ${CMAKE_COMMAND} -E copy_if_different $<TARGET_FILE:ulpbench_gpu> ${package})
endif()

# The binaries of a wheel. They lie side by side, since the extension and the program look for the GPU code there.
set(binaries ulpbench_extension ulpbench)
if(ULPBENCH_CUDA)
  list(APPEND binaries ulpbench_gpu)
endif()
set_target_properties(ulpbench_extension PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ${binaries} DESTINATION ulpbench COMPONENT python EXCLUDE_FROM_ALL)
install(FILES ${package}/_core.pyi DESTINATION ulpbench COMPONENT python EXCLUDE_FROM_ALL)
