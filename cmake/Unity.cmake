# Most of the time that a small file takes to compile goes to headers and templates that its neighbours need too. So the
# files of these targets are compiled a dozen at a time, which halves a first build. Files in one batch see each
# other's private names; `.ci/lint tidy` fails where one of them uses another's.
foreach(target ulpbench ulpbench_audit ulpbench_bench ulpbench_explain ulpbench_function_audit ulpbench_launch
               ulpbench_reference ulpbench_report ulpbench_result_files ulpbench_tensor_files)
  if(TARGET ${target})
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
  endif()
endforeach()
