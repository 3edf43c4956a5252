layoutfuzz_sources(sources . import record)
layoutfuzz_library(audit ${sources})
target_link_libraries(layoutfuzz_audit PUBLIC layoutfuzz::reports layoutfuzz::lowering)

# What `audit` preloads into a command. The program finds it where it would be installed.
set(tap_home lib/layoutfuzz)
set_source_files_properties(record/command.cpp PROPERTIES COMPILE_DEFINITIONS
  LAYOUTFUZZ_TAP="${tap_home}/liblayoutfuzz-tap.so")
add_library(layoutfuzz-tap MODULE tap/tap.cpp)
target_compile_features(layoutfuzz-tap PRIVATE cxx_std_20)
target_compile_options(layoutfuzz-tap PRIVATE -Wall -Wextra -Wconversion -fno-exceptions)
target_link_libraries(layoutfuzz-tap PRIVATE ${CMAKE_DL_LIBS})
target_link_options(layoutfuzz-tap PRIVATE LINKER:--as-needed)
set_target_properties(layoutfuzz-tap PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/${tap_home}")
add_dependencies(layoutfuzz_audit layoutfuzz-tap)
if(LAYOUTFUZZ_INSTALL)
  install(TARGETS layoutfuzz-tap DESTINATION "${tap_home}")
endif()

layoutfuzz_test(audit layoutfuzz::audit layoutfuzz::fuzz layoutfuzz::subjects ROOMS import record)
