# What `cmake --install` copies and `cpack` packs: the program, the libraries and their CMake package.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(libraries reference plans)
if(ULPBENCH_CUDA)
  list(APPEND libraries kernels)
endif()
foreach(library IN LISTS libraries)
  set_target_properties(ulpbench_${library} PROPERTIES EXPORT_NAME ${library})
  install(TARGETS ulpbench_${library} EXPORT ulpbench-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
endforeach()
install(DIRECTORY reference/include/ kernels/include/ TYPE INCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/ulpbench)
install(EXPORT ulpbench-targets NAMESPACE ulpbench:: DESTINATION ${package_folder})
# In a file of its own, so that the others can be used where fmt is missing.
if(TARGET ulpbench_explain)
  foreach(library verdict explain)
    set_target_properties(ulpbench_${library} PROPERTIES EXPORT_NAME ${library})
    install(TARGETS ulpbench_${library} EXPORT ulpbench-explain-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
    install(DIRECTORY judge/${library}/include/ TYPE INCLUDE)
  endforeach()
  install(EXPORT ulpbench-explain-targets NAMESPACE ulpbench:: DESTINATION ${package_folder})
endif()
configure_file(cmake/ulpbench-config.cmake.in ulpbench-config.cmake @ONLY)
write_basic_package_version_file(ulpbench-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/ulpbench-config.cmake ${PROJECT_BINARY_DIR}/ulpbench-config-version.cmake
        DESTINATION ${package_folder})

if(ULPBENCH_PROGRAM)
  # A conda environment's libraries lie outside the loader's own path.
  set_target_properties(ulpbench PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ulpbench)
  if(ULPBENCH_CUDA)
    set_target_properties(ulpbench_gpu PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS ulpbench_gpu DESTINATION lib/ulpbench)  # Where the program looks for it.
  endif()
  install(DIRECTORY docs examples TYPE DOC)
endif()

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME ulpbench-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_SOURCE_IGNORE_FILES "^${PROJECT_SOURCE_DIR}/(build[^/]*|[.]git|[.]cache)/")
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)
