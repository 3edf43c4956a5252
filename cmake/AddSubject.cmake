# Builds the programs that test a subject. This file is part of the installed package.
include_guard(GLOBAL)

if(NOT "$ENV{LIB_FUZZING_ENGINE}" STREQUAL "")
  set(LAYOUTFUZZ_FUZZING_ENGINE "$ENV{LIB_FUZZING_ENGINE}" CACHE STRING "Linked in the place of libFuzzer" FORCE)
endif()

# What a libFuzzer target links, or nothing where the compiler has no libFuzzer.
function(layoutfuzz_fuzzing_engine result)
  separate_arguments(engine UNIX_COMMAND "${LAYOUTFUZZ_FUZZING_ENGINE}")
  if(NOT engine AND CMAKE_CXX_COMPILER_ID MATCHES "Clang")
    set(engine -fsanitize=fuzzer)
  endif()
  set(${result} "${engine}" PARENT_SCOPE)
endfunction()

# Lets libFuzzer see the branches of a target, and no more. The mutator of programs has no use for the
# operands of comparisons, and the depth of the stack cannot be wiped to keep a failing program out of the
# corpus.
function(layoutfuzz_branch_coverage target)
  target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link
                         -fno-sanitize-coverage=trace-cmp,stack-depth,indirect-calls)
endfunction()

# layoutfuzz_add_subject(NAME SOURCES file... [LIBRARIES target...] [KNOWN folder...] [NO_COVERAGE] [NO_TESTS])
#
# One of the SOURCES defines `layoutfuzz::subject_types()`. They are compiled with the usage requirements of
# the LIBRARIES, into the object library NAME-subject, and give:
#
#   NAME                the command line
#   NAME-fuzz-programs  the libFuzzer target, with Clang. `NAME fuzz` finds it by that name, beside itself.
#                       The SOURCES are compiled once more for it, with coverage, unless NO_COVERAGE is given.
#   NAME-properties     the RapidCheck properties, which pass over the bugs in the KNOWN folders
#
# and the tests NAME-conform and NAME-properties. NO_TESTS leaves out the tests and the last program.
function(layoutfuzz_add_subject name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "NO_COVERAGE;NO_TESTS" "" "SOURCES;LIBRARIES;KNOWN")
  if(DEFINED arg_UNPARSED_ARGUMENTS OR NOT arg_SOURCES)
    message(FATAL_ERROR "usage: layoutfuzz_add_subject(NAME SOURCES file... [LIBRARIES target...] "
                        "[KNOWN folder...] [NO_COVERAGE] [NO_TESTS])")
  endif()
  if(NOT TARGET layoutfuzz::harness)
    message(FATAL_ERROR "layoutfuzz_add_subject needs the harness, which LAYOUTFUZZ_HARNESS has left out")
  endif()

  add_library(${name}-subject OBJECT ${arg_SOURCES})
  target_link_libraries(${name}-subject PUBLIC layoutfuzz::harness ${arg_LIBRARIES})
  add_executable(${name})
  target_link_libraries(${name} PRIVATE ${name}-subject layoutfuzz::cli_main)

  layoutfuzz_fuzzing_engine(engine)
  if(engine)
    set(objects ${name}-subject)
    # Another engine brings its own coverage, in the compiler's flags.
    if(NOT arg_NO_COVERAGE AND NOT LAYOUTFUZZ_FUZZING_ENGINE)
      set(objects ${name}-subject-guided)
      add_library(${objects} OBJECT ${arg_SOURCES})
      # Takes over what the caller sets on NAME-subject later, but not its objects.
      target_link_libraries(${objects} PUBLIC ${name}-subject)
      foreach(property COMPILE_DEFINITIONS COMPILE_FEATURES COMPILE_OPTIONS INCLUDE_DIRECTORIES)
        set_property(TARGET ${objects} APPEND PROPERTY ${property} "$<TARGET_PROPERTY:${name}-subject,${property}>")
      endforeach()
      layoutfuzz_branch_coverage(${objects})
    endif()
    add_executable(${name}-fuzz-programs)
    target_link_libraries(${name}-fuzz-programs PRIVATE ${objects} layoutfuzz::fuzzer_main ${engine})
  endif()

  if(arg_NO_TESTS)
    return()
  endif()
  add_executable(${name}-properties)
  target_link_libraries(${name}-properties PRIVATE ${name}-subject layoutfuzz::properties_main)
  set(known builtin)
  foreach(folder IN LISTS arg_KNOWN)
    cmake_path(ABSOLUTE_PATH folder)
    list(APPEND known "${folder}")
  endforeach()
  add_test(NAME ${name}-conform COMMAND ${name} conform)
  add_test(NAME ${name}-properties COMMAND ${name}-properties ${known})
  set_tests_properties(${name}-properties PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1 max_success=500")
endfunction()
