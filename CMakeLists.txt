cmake_minimum_required(VERSION 3.22)
project(layoutfuzz VERSION 0.2.0 LANGUAGES C CXX
        DESCRIPTION "Differential fuzzing of array layouts, views and in-place writes on oneDNN")

include(CMakeDependentOption)
option(LAYOUTFUZZ_CORE "Build the core, which needs oneDNN" ON)
option(LAYOUTFUZZ_HARNESS "Build the harness, which needs fmt, nlohmann/json, pugixml, CLI11 and RapidCheck" ON)
cmake_dependent_option(LAYOUTFUZZ_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL}
                       "LAYOUTFUZZ_CORE;LAYOUTFUZZ_HARNESS" OFF)
option(LAYOUTFUZZ_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
option(LAYOUTFUZZ_WERROR "Treat compiler warnings as errors" OFF)
option(LAYOUTFUZZ_SANITIZE "Build with ASan and UBSan, and with libFuzzer's coverage" OFF)
option(LAYOUTFUZZ_COVERAGE "Instrument core/ for llvm-cov" OFF)
set(LAYOUTFUZZ_ONEDNN "" CACHE PATH "Prefix of the oneDNN to test; empty for the system's")

# Inside another project, only what that links is built.
if(NOT PROJECT_IS_TOP_LEVEL AND NOT LAYOUTFUZZ_INSTALL AND NOT LAYOUTFUZZ_TESTS)
  set_property(DIRECTORY PROPERTY EXCLUDE_FROM_ALL ON)
endif()

list(PREPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(Dependencies)
include(Targets)
include(Embed)
include(AddSubject)

# Under the prefix: the sources of the executor, laid out as here.
set(executor_home share/layoutfuzz/executor)
# And the Python package, with the library of guard pages that it loads.
set(python_home share/layoutfuzz/python)
set(guards_home lib/layoutfuzz)

add_subdirectory(core/problem)
if(LAYOUTFUZZ_CORE)
  add_subdirectory(core)
endif()
if(LAYOUTFUZZ_HARNESS)
  add_subdirectory(reference)
  add_subdirectory(harness)
  add_subdirectory(triage)
  add_subdirectory(reports)
  add_subdirectory(audit)
  add_subdirectory(fuzz)
  add_subdirectory(cli)
  add_subdirectory(fuzz/targets)
  add_subdirectory(properties)
  add_subdirectory(tools/benchmarks)
  add_subdirectory(tools/catalogue)
  add_subdirectory(tools/mutants)
endif()
if(LAYOUTFUZZ_INSTALL)
  include(Install)
endif()
