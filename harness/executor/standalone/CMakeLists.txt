# The executor alone, against the oneDNN in LAYOUTFUZZ_ONEDNN or else the system's. scripts/build-executor uses it.
cmake_minimum_required(VERSION 3.22)
project(layoutfuzz-executor LANGUAGES CXX)

get_filename_component(root "${PROJECT_SOURCE_DIR}/../../.." ABSOLUTE)
if(LAYOUTFUZZ_ONEDNN)
  set(where PATHS "${LAYOUTFUZZ_ONEDNN}" PATH_SUFFIXES include lib lib64 "lib/${CMAKE_LIBRARY_ARCHITECTURE}"
      NO_DEFAULT_PATH)
endif()
# Not find_package, which wants OpenCL on Debian.
find_path(headers oneapi/dnnl/dnnl.h ${where} REQUIRED)
find_library(library dnnl ${where} REQUIRED)
cmake_path(GET library PARENT_PATH library_dir)

include("${root}/cmake/OnednnNames.cmake")
layoutfuzz_list_onednn_names("${headers}" "${PROJECT_BINARY_DIR}/names.cpp")

file(GLOB sources "${root}/core/problem/*.cpp" "${root}/core/onednn/*.cpp")
list(FILTER sources EXCLUDE REGEX "_test\\.cpp$")
list(TRANSFORM sources REPLACE "^.*/core/" "core/")
list(APPEND sources harness/oracle/guards.cpp harness/executor/kernels.cpp harness/executor/local.cpp
     harness/executor/sparse.cpp harness/executor/wire.cpp)
list(TRANSFORM sources PREPEND "${root}/")

add_executable(layoutfuzz-executor main.cpp fork_server.cpp "${PROJECT_BINARY_DIR}/names.cpp" ${sources})
target_compile_features(layoutfuzz-executor PRIVATE cxx_std_20)
target_include_directories(layoutfuzz-executor PRIVATE "${root}" "${root}/core/include" "${root}/harness/include"
                           "${headers}")
target_link_libraries(layoutfuzz-executor PRIVATE "${library}" ${CMAKE_DL_LIBS})
# A conda prefix brings a newer libstdc++, which its oneDNN needs both when linking and when running.
target_link_options(layoutfuzz-executor PRIVATE "-L${library_dir}" "LINKER:-rpath,${library_dir}")
