# The Fortran compiler's own header describes its arrays. Its folder may have others that C must not see.
get_filename_component(compiler ${CMAKE_Fortran_COMPILER} REALPATH)
get_filename_component(compiler_folder ${compiler} DIRECTORY)
find_file(RIFFLE_FORTRAN_BINDING ISO_Fortran_binding.h REQUIRED NO_DEFAULT_PATH
  HINTS ${CMAKE_Fortran_IMPLICIT_INCLUDE_DIRECTORIES} ${compiler_folder}/.. ${CMAKE_Fortran_IMPLICIT_LINK_DIRECTORIES}
  PATH_SUFFIXES include/flang include ../include
  DOC "The Fortran compiler's ISO_Fortran_binding.h")
file(CONFIGURE OUTPUT fortran_binding.h CONTENT "#include \"${RIFFLE_FORTRAN_BINDING}\"\n")

add_library(riffle_fortran
  src/descriptors.c src/riffle.f90 src/riffle_c.f90 src/riffle_calls.f90 src/riffle_domains.f90 src/riffle_grids.f90
  src/riffle_groups.f90 src/riffle_operations.f90 src/riffle_rooted.f90 src/riffle_routes.f90 src/riffle_shardings.f90)
add_library(riffle::fortran ALIAS riffle_fortran)
set(modules ${CMAKE_CURRENT_BINARY_DIR}/modules)
set_target_properties(riffle_fortran PROPERTIES
  EXPORT_NAME fortran Fortran_MODULE_DIRECTORY ${modules} C_STANDARD 11 POSITION_INDEPENDENT_CODE ON
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_include_directories(riffle_fortran PUBLIC $<BUILD_INTERFACE:${modules}> PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(riffle_fortran PUBLIC riffle_c)
riffle_enable_warnings(riffle_fortran)
# Flang compiles procedures with assumed-rank arguments by default only from version 20 on.
if(CMAKE_Fortran_COMPILER_ID STREQUAL "LLVMFlang" AND CMAKE_Fortran_COMPILER_VERSION VERSION_LESS 20)
  target_compile_options(riffle_fortran PRIVATE "$<$<COMPILE_LANGUAGE:Fortran>:SHELL:-mmlir -allow-assumed-rank>")
endif()

if(NOT (RIFFLE_BUILD_TESTS OR RIFFLE_BUILD_EXAMPLES OR RIFFLE_BUILD_BENCHMARKS))
  return()
endif()
# The module needs none of MPI's, but these programs do.
find_package(MPI REQUIRED COMPONENTS Fortran)
if(RIFFLE_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(RIFFLE_BUILD_TESTS)
  add_executable(riffle-fortran-tests tests/checks.f90 tests/main.f90)
  target_link_libraries(riffle-fortran-tests PRIVATE riffle::fortran MPI::MPI_Fortran)
  riffle_add_binding_tests(fortran riffle-fortran-tests)
  riffle_add_mpi_test(fortran.error_without_stat 2 riffle-fortran-tests ARGS --fail TIMEOUT 60
    WRAPPER ${PROJECT_SOURCE_DIR}/cmake/expect-failure "ends the job: riffle::broadcast on rank . of 2: root 2 is not one")
endif()
if(RIFFLE_BUILD_BENCHMARKS)
  add_library(riffle_fortran_bench_cxx OBJECT benchmarks/cxx_halo.cpp)
  riffle_private_target(riffle_fortran_bench_cxx)
  riffle_host_only(riffle_fortran_bench_cxx)
  target_link_libraries(riffle_fortran_bench_cxx PRIVATE MPI::MPI_CXX)
  add_executable(riffle-fortran-bench benchmarks/halo.f90)
  target_link_libraries(riffle-fortran-bench PRIVATE riffle_fortran_bench_cxx riffle::fortran MPI::MPI_Fortran)
  riffle_enable_warnings(riffle-fortran-bench)
  if(RIFFLE_BUILD_TESTS)
    riffle_add_mpi_test(fortran.bench 2 riffle-fortran-bench ARGS 8)
  endif()
endif()
