layoutfuzz_sources(sources language language/operators oracle)
layoutfuzz_library(harness ${sources})
target_link_libraries(layoutfuzz_harness PUBLIC layoutfuzz::reference fmt::fmt)

layoutfuzz_sources(sources lowering)
layoutfuzz_library(lowering ${sources})
target_link_libraries(layoutfuzz_lowering PUBLIC layoutfuzz::harness layoutfuzz::problem)

layoutfuzz_sources(sources support worker python)
layoutfuzz_library(worker ${sources} executor/wire.cpp)
target_link_libraries(layoutfuzz_worker PUBLIC layoutfuzz::harness Threads::Threads
                      $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
set_source_files_properties(worker/setup.cpp PROPERTIES COMPILE_DEFINITIONS LAYOUTFUZZ_EXECUTOR_HOME="${executor_home}")
set_source_files_properties(support/python.cpp PROPERTIES COMPILE_DEFINITIONS
  "LAYOUTFUZZ_PYTHON_HOME=\"${python_home}\";LAYOUTFUZZ_GUARDS_HOME=\"${guards_home}\"")
# The program finds the package where it would be installed.
file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/share/layoutfuzz")
file(CREATE_LINK "${PROJECT_SOURCE_DIR}/python" "${PROJECT_BINARY_DIR}/${python_home}" SYMBOLIC)
set_source_files_properties(worker/library.cpp PROPERTIES COMPILE_DEFINITIONS
  "LAYOUTFUZZ_LINKED_ONEDNN=\"$<IF:$<BOOL:${LAYOUTFUZZ_ONEDNN}>,${LAYOUTFUZZ_ONEDNN},system>\"")

# An interpreter loads this before its own libstdc++, which may be newer than ours. So it brings none, and no sanitizer.
add_library(layoutfuzz_guards MODULE python/guards/module.cpp oracle/guards.cpp)
target_compile_features(layoutfuzz_guards PRIVATE cxx_std_20)
target_include_directories(layoutfuzz_guards PRIVATE "${PROJECT_SOURCE_DIR}" include)
target_compile_options(layoutfuzz_guards PRIVATE -fno-sanitize=all)
target_link_options(layoutfuzz_guards PRIVATE -fno-sanitize=all -static-libstdc++ LINKER:--exclude-libs,ALL)
set_target_properties(layoutfuzz_guards PROPERTIES PREFIX "" OUTPUT_NAME guards CXX_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${guards_home}")
add_dependencies(layoutfuzz_worker layoutfuzz_guards)

if(LAYOUTFUZZ_CORE)
  add_subdirectory(subjects)
  add_subdirectory(executor/recycling)
endif()
layoutfuzz_test(harness layoutfuzz::subjects ROOMS language oracle)
