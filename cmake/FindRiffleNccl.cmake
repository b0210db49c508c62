# Defines RiffleNccl::nccl: RCCL if RIFFLE_GPU is HIP, else NCCL. Set NCCL_ROOT or RCCL_ROOT to
# choose one.
if(RIFFLE_GPU STREQUAL "HIP")
  set(riffle_hints ${RCCL_ROOT} $ENV{RCCL_ROOT} $ENV{ROCM_PATH})
  find_path(RiffleNccl_INCLUDE_DIR NAMES rccl/rccl.h rccl.h HINTS ${riffle_hints} PATH_SUFFIXES include)
  find_library(RiffleNccl_LIBRARY rccl HINTS ${riffle_hints}
    PATH_SUFFIXES lib lib64 lib/${CMAKE_LIBRARY_ARCHITECTURE})
else()
  set(riffle_hints ${NCCL_ROOT} $ENV{NCCL_ROOT} $ENV{NCCL_HOME} ${CUDAToolkit_BIN_DIR}/..)
  find_path(RiffleNccl_INCLUDE_DIR nccl.h HINTS ${riffle_hints} PATH_SUFFIXES include)
  find_library(RiffleNccl_LIBRARY nccl HINTS ${riffle_hints} PATH_SUFFIXES lib lib64)
endif()
mark_as_advanced(RiffleNccl_INCLUDE_DIR RiffleNccl_LIBRARY)
include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(RiffleNccl REQUIRED_VARS RiffleNccl_LIBRARY RiffleNccl_INCLUDE_DIR)
if(RiffleNccl_FOUND AND NOT TARGET RiffleNccl::nccl)
  add_library(RiffleNccl::nccl UNKNOWN IMPORTED)
  set_target_properties(RiffleNccl::nccl PROPERTIES
    IMPORTED_LOCATION "${RiffleNccl_LIBRARY}" INTERFACE_INCLUDE_DIRECTORIES "${RiffleNccl_INCLUDE_DIR}")
endif()
