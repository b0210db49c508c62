# The Fortran compiler's own header describes its arrays. Its folder may have others that C must not see.
get_filename_component(compiler ${CMAKE_Fortran_COMPILER} REALPATH)
get_filename_component(compiler_folder ${compiler} DIRECTORY)
find_file(RIFFLE_FORTRAN_BINDING ISO_Fortran_binding.h REQUIRED NO_DEFAULT_PATH
  HINTS ${CMAKE_Fortran_IMPLICIT_INCLUDE_DIRECTORIES} ${compiler_folder}/.. ${CMAKE_Fortran_IMPLICIT_LINK_DIRECTORIES}
  PATH_SUFFIXES include/flang opt/compiler/include include ../include
  DOC "The Fortran compiler's ISO_Fortran_binding.h")
file(CONFIGURE OUTPUT fortran_binding.h CONTENT "#include \"${RIFFLE_FORTRAN_BINDING}\"\n")

find_program(RIFFLE_FYPP fypp REQUIRED DOC "The preprocessor that writes the Fortran module's specifics")
add_library(riffle_fortran src/descriptors.c)
foreach(module riffle riffle_arrays riffle_box_routes riffle_calls riffle_constants riffle_domains riffle_grids
    riffle_groups riffle_operations riffle_routes riffle_shardings)
  add_custom_command(OUTPUT ${module}.f90 DEPENDS src/${module}.fypp src/procedures.fypp VERBATIM
    COMMAND ${RIFFLE_FYPP} "-DCOMPILER='${CMAKE_Fortran_COMPILER_ID}'" ${CMAKE_CURRENT_SOURCE_DIR}/src/${module}.fypp ${module}.f90)
  target_sources(riffle_fortran PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${module}.f90)
endforeach()
# Its hundreds of specifics only pass their arguments on, and would take minutes to optimise further.
target_compile_options(riffle_fortran PRIVATE $<$<COMPILE_LANGUAGE:Fortran>:-O1>)
add_library(riffle::fortran ALIAS riffle_fortran)
set(modules ${CMAKE_CURRENT_BINARY_DIR}/modules)
set_target_properties(riffle_fortran PROPERTIES
  EXPORT_NAME fortran Fortran_MODULE_DIRECTORY ${modules} C_STANDARD 11 POSITION_INDEPENDENT_CODE ON
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
target_include_directories(riffle_fortran PUBLIC $<BUILD_INTERFACE:${modules}> PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(riffle_fortran PUBLIC riffle_c)
riffle_enable_warnings(riffle_fortran)
riffle_clear_quickly(riffle_fortran)
# Flang compiles procedures with assumed-rank arguments by default only from version 20 on.
if(CMAKE_Fortran_COMPILER_ID STREQUAL "LLVMFlang" AND CMAKE_Fortran_COMPILER_VERSION VERSION_LESS 20)
  target_compile_options(riffle_fortran PRIVATE "$<$<COMPILE_LANGUAGE:Fortran>:SHELL:-mmlir -allow-assumed-rank>")
endif()

if(RIFFLE_BUILD_EXAMPLES OR RIFFLE_BUILD_BENCHMARKS)
  # The module and its tests need none of MPI's modules, but these programs do.
  find_package(MPI REQUIRED COMPONENTS Fortran)
endif()
if(RIFFLE_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(RIFFLE_BUILD_TESTS)
  add_executable(riffle-fortran-tests tests/checks.f90 tests/main.f90 tests/start_mpi.c)
  target_link_libraries(riffle-fortran-tests PRIVATE riffle::fortran MPI::MPI_CXX)
  # To pass an unallocated array, gfortran takes the address of its first element, which UBSan takes for a load.
  target_compile_options(riffle-fortran-tests PRIVATE $<$<COMPILE_LANG_AND_ID:Fortran,GNU>:-fno-sanitize=null>)
  riffle_add_binding_tests(fortran riffle-fortran-tests)
  riffle_add_mpi_test(fortran.error_without_stat 2 riffle-fortran-tests ARGS --fail TIMEOUT 60
    WRAPPER ${PROJECT_SOURCE_DIR}/cmake/expect-failure "ends the job: riffle::broadcast on rank . of 2: root 2 is not one")
  riffle_add_mpi_test(fortran.described_copy 1 riffle-fortran-tests ARGS --copy TIMEOUT 60
    WRAPPER ${PROJECT_SOURCE_DIR}/cmake/expect-failure "so it is a copy")
  include(tests/slips.cmake)
endif()
if(RIFFLE_BUILD_BENCHMARKS AND RIFFLE_WITH_KOKKOS AND RIFFLE_GPU STREQUAL "none")
  add_library(riffle_fortran_bench_cxx OBJECT benchmarks/cxx_halo.cpp)
  riffle_enable_warnings(riffle_fortran_bench_cxx)
  target_link_libraries(riffle_fortran_bench_cxx PRIVATE riffle::riffle)
  add_executable(riffle-fortran-bench benchmarks/halo.f90)
  target_link_libraries(riffle-fortran-bench PRIVATE riffle_fortran_bench_cxx riffle::fortran MPI::MPI_Fortran)
  riffle_enable_warnings(riffle-fortran-bench)
  if(RIFFLE_BUILD_TESTS)
    riffle_add_mpi_test(fortran.bench 2 riffle-fortran-bench ARGS 8)
  endif()
endif()
# CMake would link these with the C++ compiler, which lacks the main function that Intel's adds.
foreach(program riffle-fortran-tests riffle-fortran-bench shallow_water)
  if(TARGET ${program} AND CMAKE_Fortran_COMPILER_ID MATCHES Intel)
    set_target_properties(${program} PROPERTIES LINKER_LANGUAGE Fortran)
  endif()
endforeach()
