add_subdirectory(calls)

if(NOT LAYOUTFUZZ_TORCH)
  return()
endif()

# Not find_package(Torch), which also wants the protobuf, MKL and CUDA that libtorch was built with.
set(LAYOUTFUZZ_TORCH_PREFIX "" CACHE PATH "Prefix of a libtorch that is not on CMAKE_PREFIX_PATH")
find_library(torch_cpu torch_cpu HINTS "${LAYOUTFUZZ_TORCH_PREFIX}/lib" NO_CACHE REQUIRED)
cmake_path(GET torch_cpu PARENT_PATH lib)
add_library(layoutfuzz_libtorch INTERFACE IMPORTED)
target_include_directories(layoutfuzz_libtorch INTERFACE "${lib}/../include" "${lib}/../include/torch/csrc/api/include")
target_link_libraries(layoutfuzz_libtorch INTERFACE "${torch_cpu}" "${lib}/libc10.so")
# A conda prefix brings a newer libstdc++, which its libtorch needs both when linking and when running.
target_link_options(layoutfuzz_libtorch INTERFACE "-L${lib}" "-Wl,-rpath,${lib}")

layoutfuzz_add_subject(layoutfuzz-torch SOURCES adapter.cpp allocator.cpp
                       LIBRARIES layoutfuzz::torch_calls layoutfuzz_libtorch NO_COVERAGE)
layoutfuzz_options(layoutfuzz-torch-subject)

if(LAYOUTFUZZ_TESTS)
  find_program(python python3 HINTS "${lib}/../bin" NO_CACHE REQUIRED)
  add_test(NAME layoutfuzz-torch-bugs
           COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/confirm" $<TARGET_FILE:layoutfuzz-torch> "${python}")
endif()
