# How every library, program and test of the project is declared.
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

# A folder's sources are one unit and its tests another. Most of a small file's time goes into the system's headers,
# which are then read once. Inside another project it is the same, so that users build what the tests have built.
set(CMAKE_UNITY_BUILD ON)
function(layoutfuzz_unite_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "^/.*\\.cpp$")
  # The known list changes often, and the names of oneDNN with each release.
  list(FILTER sources EXCLUDE REGEX "/(builtin_known|names)\\.cpp$")
  foreach(source IN LISTS sources)
    cmake_path(NORMAL_PATH source OUTPUT_VARIABLE path)
    cmake_path(GET path PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties("${source}" PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

function(layoutfuzz_options target)
  layoutfuzz_unite_by_folder(${target})
  target_compile_features(${target} PUBLIC cxx_std_20)
  # A private header is included by its path in the checkout.
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}")
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wconversion -Wno-sign-conversion
                         -Wno-missing-field-initializers $<$<BOOL:${LAYOUTFUZZ_WERROR}>:-Werror>)
  # GCC 12 gives both warnings falsely, inside std::string.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    target_compile_options(${target} PRIVATE -Wno-restrict -Wno-maybe-uninitialized)
  endif()
  if(LAYOUTFUZZ_SANITIZE)
    target_compile_options(${target} PRIVATE -fsanitize=address,undefined -fno-sanitize-recover=all
                           -fno-omit-frame-pointer)
    target_link_options(${target} PUBLIC -fsanitize=address,undefined)
  endif()
endfunction()

# The sources in these folders, without their tests.
function(layoutfuzz_sources result)
  list(TRANSFORM ARGN APPEND "/*.cpp")
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

# The library layoutfuzz::NAME. Its public headers, if it has any, lie in include/ of the current folder.
function(layoutfuzz_library name)
  add_library(layoutfuzz_${name} STATIC ${ARGN})
  add_library(layoutfuzz::${name} ALIAS layoutfuzz_${name})
  layoutfuzz_options(layoutfuzz_${name})
  if(IS_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/include")
    target_include_directories(layoutfuzz_${name} PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
  endif()
endfunction()

# The library layoutfuzz::NAME, which holds a program's entry point and calls `subject_types()`.
function(layoutfuzz_entry name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_library(layoutfuzz_${name} STATIC ${arg_SOURCES})
  add_library(layoutfuzz::${name} ALIAS layoutfuzz_${name})
  layoutfuzz_options(layoutfuzz_${name})
  target_link_libraries(layoutfuzz_${name} PRIVATE ${arg_LIBRARIES})
endfunction()

# A program is thousands of small allocations, and a run takes a fifth less time on mimalloc. A sanitizer or another
# fuzzing engine has an allocator of its own. The buffers of oneDNN's kernels are recycled too.
function(layoutfuzz_allocator)
  foreach(program IN LISTS ARGN)
    if(TARGET ${program} AND TARGET mimalloc AND NOT LAYOUTFUZZ_SANITIZE AND NOT LAYOUTFUZZ_FUZZING_ENGINE)
      target_link_libraries(${program} PRIVATE mimalloc)
    endif()
    if(TARGET ${program} AND TARGET layoutfuzz_recycling)
      target_link_libraries(${program} PRIVATE layoutfuzz_recycling)
    endif()
  endforeach()
endfunction()

# Lets libFuzzer see the branches of a target.
function(layoutfuzz_guides_fuzzer target)
  if(LAYOUTFUZZ_SANITIZE)
    layoutfuzz_branch_coverage(${target})
  endif()
endfunction()

# layoutfuzz_test(NAME library... [ROOMS folder...] [SLOW pattern...] [TORCH pattern...])
# One GoogleTest program of every *_test.cpp in the current folder and in those rooms. ctest lists each test as
# NAME.SUITE.TEST. Those that fit one of the patterns have the label "slow" or "torch".
function(layoutfuzz_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "ROOMS;SLOW;TORCH")
  list(TRANSFORM arg_ROOMS APPEND "/*_test.cpp")
  file(GLOB sources CONFIGURE_DEPENDS *_test.cpp ${arg_ROOMS})
  if(NOT LAYOUTFUZZ_TESTS OR NOT sources)
    return()
  endif()
  add_executable(${name}_test ${sources})
  layoutfuzz_options(${name}_test)
  # Optimizing GoogleTest's macros takes longer than running them.
  target_compile_options(${name}_test PRIVATE -O0)
  target_link_libraries(${name}_test PRIVATE ${arg_UNPARSED_ARGUMENTS} GTest::gmock GTest::gtest_main)
  set(variables OMP_NUM_THREADS=1 RC_PARAMS=seed=1 "LAYOUTFUZZ_PROGRAM=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/layoutfuzz"
      "LAYOUTFUZZ_SOURCE_DIR=${PROJECT_SOURCE_DIR}")
  # A process for each test would take minutes under the sanitizers or an emulator.
  if(LAYOUTFUZZ_SANITIZE OR CMAKE_CROSSCOMPILING)
    add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
    set_tests_properties(${name} PROPERTIES TIMEOUT 1800 ENVIRONMENT "${variables}")
    return()
  endif()
  # Both the listing and the tests start through this.
  set_property(TARGET ${name}_test PROPERTY CROSSCOMPILING_EMULATOR env ${variables})
  set(discovery TEST_PREFIX ${name}. NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 120)
  string(JOIN ":" labelled ${arg_SLOW} ${arg_TORCH})
  gtest_discover_tests(${name}_test ${discovery} TEST_FILTER "*-${labelled}" PROPERTIES TIMEOUT 1800)
  foreach(label slow torch)
    string(TOUPPER ${label} keyword)
    list(JOIN arg_${keyword} ":" filter)
    if(filter)
      gtest_discover_tests(${name}_test ${discovery} TEST_FILTER "${filter}" PROPERTIES TIMEOUT 1800 LABELS ${label})
    endif()
  endforeach()
endfunction()
