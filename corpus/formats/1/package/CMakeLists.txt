# What users wrote against the release 77f9469. scripts/package-test builds it against today's package.
cmake_minimum_required(VERSION 3.22)
project(released LANGUAGES CXX)

find_package(layoutfuzz 0.1 REQUIRED)
add_executable(core core.cpp headers.cpp)
target_link_libraries(core PRIVATE layoutfuzz::core layoutfuzz::harness)
foreach(name reference torch_calls reports fuzz cli cli_main fuzzer_main properties_main)
  if(NOT TARGET layoutfuzz::${name})
    message(FATAL_ERROR "The package has lost layoutfuzz::${name}")
  endif()
endforeach()

add_subdirectory(example)
