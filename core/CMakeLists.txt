include(OnednnNames)
get_target_property(onednn_headers DNNL::dnnl INTERFACE_INCLUDE_DIRECTORIES)
list(GET onednn_headers 0 onednn_headers)
layoutfuzz_list_onednn_names("${onednn_headers}" "${CMAKE_CURRENT_BINARY_DIR}/names.cpp")

layoutfuzz_sources(sources onednn)
add_library(layoutfuzz_onednn OBJECT ${sources} "${CMAKE_CURRENT_BINARY_DIR}/names.cpp")
layoutfuzz_options(layoutfuzz_onednn)
target_link_libraries(layoutfuzz_onednn PUBLIC layoutfuzz::problem DNNL::dnnl)

# Each build of the core is one archive, with all that it needs of this project.
function(layoutfuzz_core_library name)
  layoutfuzz_sources(sources runtime operators graph ${ARGN})
  layoutfuzz_library(${name} ${sources} $<TARGET_OBJECTS:layoutfuzz_onednn> $<TARGET_OBJECTS:layoutfuzz_problem_objects>)
  target_link_libraries(layoutfuzz_${name} PUBLIC DNNL::dnnl PRIVATE ${CMAKE_DL_LIBS})
endfunction()

# The one that is installed.
layoutfuzz_core_library(core)

# The one that is fuzzed, which has the hooks for injected faults.
if(LAYOUTFUZZ_HARNESS)
  layoutfuzz_core_library(faulty_core faults)
  target_compile_definitions(layoutfuzz_faulty_core PUBLIC LAYOUTFUZZ_FAULTS)
  foreach(target layoutfuzz_faulty_core layoutfuzz_onednn)
    layoutfuzz_guides_fuzzer(${target})
    if(LAYOUTFUZZ_COVERAGE)
      target_compile_options(${target} PRIVATE -fprofile-instr-generate -fcoverage-mapping)
    endif()
  endforeach()
  if(LAYOUTFUZZ_COVERAGE)
    target_link_options(layoutfuzz_faulty_core PUBLIC -fprofile-instr-generate)
  endif()
endif()

layoutfuzz_test(core layoutfuzz::core Threads::Threads ROOMS problem onednn runtime graph)
if(LAYOUTFUZZ_TESTS)
  # These tests alone, for scripts/check-threads.
  add_executable(threads_test EXCLUDE_FROM_ALL runtime/threads_test.cpp)
  layoutfuzz_options(threads_test)
  target_link_libraries(threads_test PRIVATE layoutfuzz::core Threads::Threads GTest::gtest_main)
endif()
