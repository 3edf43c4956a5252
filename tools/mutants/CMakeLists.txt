# The program behind scripts/test-mutants: `layoutfuzz` with a core in which each small mistake has a switch. No
# default build makes it.
if(NOT LAYOUTFUZZ_CORE OR NOT PROJECT_IS_TOP_LEVEL OR NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  return()
endif()

# These objects are LLVM's text, before any optimization. The lint has seen their sources in the core itself.
get_target_property(sources layoutfuzz_faulty_core SOURCES)
list(FILTER sources INCLUDE REGEX "/(runtime|operators)/")
add_library(layoutfuzz_core_text OBJECT EXCLUDE_FROM_ALL ${sources})
layoutfuzz_options(layoutfuzz_core_text)
set_target_properties(layoutfuzz_core_text PROPERTIES EXPORT_COMPILE_COMMANDS OFF CXX_COMPILER_LAUNCHER "")
target_compile_options(layoutfuzz_core_text PRIVATE -S -emit-llvm -gline-tables-only -Wno-unused-command-line-argument
                       "SHELL:-Xclang -disable-llvm-passes")
target_link_libraries(layoutfuzz_core_text PRIVATE layoutfuzz_faulty_core)

set(mutator "${CMAKE_CURRENT_SOURCE_DIR}/mutate.awk")
add_custom_command(OUTPUT mutated.ll mutants.tsv
  COMMAND llvm-link -S $<TARGET_OBJECTS:layoutfuzz_core_text> -o core.ll
  COMMAND awk -v list=mutants.tsv -v out=mutated.ll -f "${mutator}" core.ll core.ll
  DEPENDS layoutfuzz_core_text $<TARGET_OBJECTS:layoutfuzz_core_text> "${mutator}"
  COMMAND_EXPAND_LISTS VERBATIM)
add_custom_command(OUTPUT guided.o
  COMMAND "${CMAKE_CXX_COMPILER}" -O2 -fPIE -fsanitize=fuzzer-no-link
          -fno-sanitize-coverage=trace-cmp,stack-depth,indirect-calls -c mutated.ll -o guided.o
  DEPENDS mutated.ll VERBATIM)
add_custom_command(OUTPUT mutated.o COMMAND "${CMAKE_CXX_COMPILER}" -O2 -fPIE -c mutated.ll -o mutated.o
  DEPENDS mutated.ll VERBATIM)

# The linker prefers that object to the library's own.
function(mutants_program name object)
  add_executable(${name} EXCLUDE_FROM_ALL switch.cpp "${CMAKE_CURRENT_BINARY_DIR}/${object}")
  layoutfuzz_options(${name})
  target_link_libraries(${name} PRIVATE ${ARGN} layoutfuzz::subjects layoutfuzz::faulty_core)
  layoutfuzz_allocator(${name})
endfunction()
mutants_program(layoutfuzz-mutants mutated.o layoutfuzz::cli_main)
mutants_program(layoutfuzz-mutants-fuzz-programs guided.o layoutfuzz::fuzzer_main -fsanitize=fuzzer)
