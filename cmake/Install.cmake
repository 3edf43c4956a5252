# What is installed: the programs, the CMake package with its two components, and the docs.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/layoutfuzz")
set(components "")

# Installs the libraries layoutfuzz::NAME... as one component of the package.
function(layoutfuzz_install_component component)
  foreach(name IN LISTS ARGN)
    set_target_properties(layoutfuzz_${name} PROPERTIES EXPORT_NAME ${name})
    install(TARGETS layoutfuzz_${name} EXPORT layoutfuzz-${component}
            INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
  endforeach()
  install(EXPORT layoutfuzz-${component} NAMESPACE layoutfuzz:: DESTINATION "${package_dir}")
  set(components ${components} ${component} PARENT_SCOPE)
endfunction()

# The public headers of a folder. A header that is listed here is a promise.
function(layoutfuzz_install_headers folder)
  list(TRANSFORM ARGN REPLACE ".+" "${folder}/include/layoutfuzz/${folder}/\\0.hpp")
  install(FILES ${ARGN} DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/layoutfuzz/${folder}")
endfunction()

if(LAYOUTFUZZ_CORE)
  layoutfuzz_install_component(core core)
  layoutfuzz_install_headers(core access allocator array dtype graph interop layout memory operation operators shape)
endif()

if(LAYOUTFUZZ_HARNESS)
  layoutfuzz_install_component(harness reference harness problem lowering worker triage reports audit fuzz cli cli_main
                               fuzzer_main properties_main)
  layoutfuzz_install_headers(reference dtype number operators quantization tensor view window)
  layoutfuzz_install_headers(harness adapter checker compare expect features fill guards lines offer operator oracle
                             outcome probe program random raw reproducer subject tags)
  install(FILES cmake/AddSubject.cmake DESTINATION "${package_dir}")
  install(FILES reports/schema.json DESTINATION "${CMAKE_INSTALL_DATADIR}/layoutfuzz")
  install(DIRECTORY corpus/known corpus/seeds DESTINATION "${CMAKE_INSTALL_DATADIR}/layoutfuzz/corpus")
  install(TARGETS layoutfuzz_guards DESTINATION "${guards_home}")
  install(DIRECTORY python/layoutfuzz DESTINATION "${python_home}" REGEX "(__pycache__|_test\\.py)$" EXCLUDE)
endif()

# `--library` builds the executor from these.
if(LAYOUTFUZZ_CORE AND LAYOUTFUZZ_HARNESS)
  foreach(folder core/include core/problem core/onednn harness/executor)
    install(DIRECTORY ${folder}/ DESTINATION "${executor_home}/${folder}" REGEX "(_test\\.cpp|\\.hex)$" EXCLUDE)
  endforeach()
  foreach(file harness/include/layoutfuzz/harness/guards.hpp harness/oracle/guards.cpp scripts/setup.sh scripts/debian.sh
          cmake/OnednnNames.cmake)
    cmake_path(GET file PARENT_PATH folder)
    install(FILES ${file} DESTINATION "${executor_home}/${folder}")
  endforeach()
  install(PROGRAMS scripts/build-executor scripts/emulate DESTINATION "${executor_home}/scripts")
endif()

foreach(program layoutfuzz layoutfuzz-fuzz-programs)
  if(TARGET ${program})
    set_target_properties(${program} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS ${program})
  endif()
endforeach()

# The program prints these itself, so a build for another processor has neither.
if(TARGET layoutfuzz AND NOT CMAKE_CROSSCOMPILING)
  add_custom_command(OUTPUT layoutfuzz.1 layoutfuzz.bash
    COMMAND layoutfuzz manual man > layoutfuzz.1
    COMMAND layoutfuzz manual bash > layoutfuzz.bash
    DEPENDS layoutfuzz)
  add_custom_target(layoutfuzz_manual ALL DEPENDS layoutfuzz.1 layoutfuzz.bash)
  install(FILES "${PROJECT_BINARY_DIR}/layoutfuzz.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
  install(FILES "${PROJECT_BINARY_DIR}/layoutfuzz.bash" RENAME layoutfuzz
          DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
endif()

# The pages link only to one another.
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

configure_file(cmake/layoutfuzz-config.cmake.in package/layoutfuzz-config.cmake @ONLY)
# What was written against an earlier minor release still builds, as scripts/package-test checks.
write_basic_package_version_file(package/layoutfuzz-config-version.cmake COMPATIBILITY SameMajorVersion)
install(DIRECTORY "${PROJECT_BINARY_DIR}/package/" DESTINATION "${package_dir}")

if(PROJECT_IS_TOP_LEVEL)
  include(Packages)
endif()

# One build of the three in CI is enough for this test, which compiles.
if(LAYOUTFUZZ_TESTS AND NOT LAYOUTFUZZ_ONEDNN AND NOT LAYOUTFUZZ_SANITIZE AND NOT LAYOUTFUZZ_COVERAGE)
  add_test(NAME package COMMAND "${PROJECT_SOURCE_DIR}/scripts/package-test" "${PROJECT_BINARY_DIR}")
  set_tests_properties(package PROPERTIES TIMEOUT 900 LABELS slow ENVIRONMENT
                       "CXX=${CMAKE_CXX_COMPILER};CMAKE_GENERATOR=${CMAKE_GENERATOR}")
endif()
