# Helpers for the project's own targets.

function(riffle_enable_warnings target)
  set(flags -Wall -Wextra -Wconversion)
  if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
    # As in GCC: sizes are signed here, and index standard containers.
    list(APPEND flags -Wno-sign-conversion)
  endif()
  if(RIFFLE_WARNINGS_AS_ERRORS)
    # nvcc's generated code has warnings of its own, so this spares what Kokkos sends to it.
    if("CUDA" IN_LIST Kokkos_DEVICES)
      list(APPEND flags $<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,OBJECT_LIBRARY>:-Werror>)
    else()
      list(APPEND flags -Werror)
    endif()
  endif()
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${flags}>")

  set(strict $<$<BOOL:${RIFFLE_WARNINGS_AS_ERRORS}>:-Werror>)
  # The tests compare reals that are exact, and gfortran takes unallocated arrays for uninitialised ones.
  set(spared -Wno-compare-reals -Wno-uninitialized -Wno-maybe-uninitialized)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANG_AND_ID:C,GNU,Clang>:-Wall;-Wextra;-Wpedantic;${strict}>"
    "$<$<COMPILE_LANG_AND_ID:Fortran,GNU>:-std=f2018;-fimplicit-none;-Wall;-Wextra;${spared};${strict}>")
endfunction()

# GCC clears a tensor's description with a string instruction, whose start takes a tenth of a small call's time.
function(riffle_clear_quickly target)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    target_compile_options(${target} PRIVATE
      $<$<OR:$<COMPILE_LANG_AND_ID:CXX,GNU>,$<COMPILE_LANG_AND_ID:C,GNU>>:-mstringop-strategy=libcall>)
  endif()
endfunction()

# Lets a target include the library's private headers, by their path from the project's root.
function(riffle_private_target target)
  set(root ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/..)
  cmake_path(NORMAL_PATH root)
  target_include_directories(${target} PRIVATE
    ${root} ${root}core/include ${root}kernels/include ${root}comm/include ${root}c/include)
  target_compile_features(${target} PRIVATE cxx_std_17)
  riffle_enable_warnings(${target})
endfunction()

# Kokkos's nvcc_wrapper may be the compiler, or may hide behind one of MPI's.
if("CUDA" IN_LIST Kokkos_DEVICES)
  include(CheckCXXSymbolExists)
  check_cxx_symbol_exists(__NVCC__ cstddef RIFFLE_CXX_IS_NVCC)
endif()

# For a target without Kokkos or kernels, which hipcc and nvcc would otherwise compile for the GPU as well.
function(riffle_host_only target)
  if(CMAKE_CXX_COMPILER MATCHES "hipcc")
    target_compile_options(${target} PRIVATE --cuda-host-only)
  elseif(RIFFLE_CXX_IS_NVCC)
    target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:--host-only>)
  endif()
endfunction()

# Compiles sources without Kokkos, into the libraries. The object target is riffle_<name>.
function(riffle_add_objects name)
  add_library(riffle_${name} OBJECT ${ARGN})
  riffle_private_target(riffle_${name})
  set_target_properties(riffle_${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  # A product is rounded before it is added, so that host and device get the same bits.
  target_compile_options(riffle_${name} PRIVATE
    $<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off> $<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:--fmad=false>)
  foreach(library IN LISTS riffle_libraries)
    target_sources(${library} PRIVATE $<TARGET_OBJECTS:riffle_${name}>)
  endforeach()
endfunction()

function(riffle_add_layer name)
  riffle_add_objects(${name} ${ARGN})
  riffle_host_only(riffle_${name})
  # Position-independent code would otherwise keep GCC from inlining a file's own functions.
  target_compile_options(riffle_${name} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition>)
  riffle_clear_quickly(riffle_${name})
  # What the library exports must not depend on what the compiler chooses to inline.
  if(BUILD_SHARED_LIBS)
    set_target_properties(riffle_${name} PROPERTIES VISIBILITY_INLINES_HIDDEN ON)
  endif()
  foreach(library IN LISTS riffle_libraries)
    target_include_directories(${library} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
  endforeach()
endfunction()
