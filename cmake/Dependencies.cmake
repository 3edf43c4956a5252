# Every library comes from the system, except that oneDNN may come from a prefix of its own.
find_package(Threads REQUIRED)

if(LAYOUTFUZZ_HARNESS)
  find_package(fmt REQUIRED)
  find_package(nlohmann_json REQUIRED)
  find_package(pugixml REQUIRED)
  find_package(CLI11 REQUIRED)
  find_package(rapidcheck REQUIRED)
  find_package(mimalloc QUIET)
endif()

if(LAYOUTFUZZ_TESTS)
  find_package(GTest REQUIRED)
  include(GoogleTest)
  enable_testing()
endif()

if(NOT LAYOUTFUZZ_CORE)
  return()
endif()

if(LAYOUTFUZZ_HARNESS)
  find_package(zydis 4 REQUIRED)
endif()

if(LAYOUTFUZZ_ONEDNN)
  # Or the oneDNN that an earlier configuration found would win over this prefix.
  unset(dnnl_DIR CACHE)
  find_package(dnnl CONFIG REQUIRED PATHS "${LAYOUTFUZZ_ONEDNN}" NO_DEFAULT_PATH)
  # A conda prefix brings a newer libstdc++, which its oneDNN needs both when linking and when running.
  target_link_options(DNNL::dnnl INTERFACE "-L${LAYOUTFUZZ_ONEDNN}/lib" "-Wl,-rpath,${LAYOUTFUZZ_ONEDNN}/lib")
else()
  find_package(dnnl CONFIG REQUIRED)
endif()
if(dnnl_VERSION VERSION_LESS 2.6)
  message(FATAL_ERROR "layoutfuzz needs oneDNN 2.6 or later, but found ${dnnl_VERSION}. "
                      "Choose another with the scripts' --onednn, or with -DLAYOUTFUZZ_ONEDNN=PREFIX.")
endif()
