# CPack: a tarball, and a Debian package where every library is the system's.
if(NOT CPACK_GENERATOR)
  set(CPACK_GENERATOR TGZ)
  if(NOT LAYOUTFUZZ_ONEDNN)
    list(APPEND CPACK_GENERATOR DEB)
  endif()
endif()
set(CPACK_PACKAGE_FILE_NAME "layoutfuzz-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_PACKAGE_CONTACT "The layoutfuzz project" CACHE STRING "The maintainer that the Debian package names")
set(CPACK_PACKAGE_DESCRIPTION
    "Generates histories of arrays that are re-laid, sliced, reused and overwritten,
runs them beside a naive reference, and reduces what differs. It comes with a
CMake package for testing other array libraries in the same way.")
set(CPACK_STRIP_FILES ON)
set(CPACK_SOURCE_GENERATOR "")

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

# dpkg-shlibdeps adds what the programs need. These are what find_package(layoutfuzz) needs.
set(depends "")
if(LAYOUTFUZZ_CORE)
  # The CMake package of Debian's oneDNN needs OpenCL, which it only recommends.
  list(APPEND depends "libdnnl-dev (>= ${dnnl_VERSION})" ocl-icd-opencl-dev)
endif()
if(LAYOUTFUZZ_HARNESS)
  list(APPEND depends "libfmt-dev (>= ${fmt_VERSION})" libpugixml-dev librapidcheck-dev)
endif()
list(JOIN depends ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
# An audit builds an executor for the oneDNN release that the model uses.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "cmake, ninja-build | make, g++")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "clang, libclang-rt-dev")

include(CPack)
