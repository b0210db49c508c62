# Riffle and the workloads of `riffle-bench --cluster`, built on SimGrid's MPI. `simulate` uses this.
cmake_minimum_required(VERSION 3.24)
project(riffle_cluster CXX)

find_path(smpi_headers smpi/mpi.h REQUIRED)
find_library(simgrid simgrid REQUIRED)
add_library(MPI::MPI_CXX INTERFACE IMPORTED GLOBAL)
target_include_directories(MPI::MPI_CXX INTERFACE ${smpi_headers}/smpi)
target_link_libraries(MPI::MPI_CXX INTERFACE ${simgrid})
# Riffle then finds that, and does not look for the system's MPI.
file(WRITE ${CMAKE_FIND_PACKAGE_REDIRECTS_DIR}/mpi-config.cmake "")
file(WRITE ${CMAKE_FIND_PACKAGE_REDIRECTS_DIR}/mpi-config-version.cmake "set(PACKAGE_VERSION_COMPATIBLE TRUE)")

# SimGrid loads a copy of the program for each rank, and no copy may share its statics with another.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
add_compile_options(-O1 -fno-gnu-unique)
set(CMAKE_UNITY_BUILD ON)
set(RIFFLE_WITH_KOKKOS OFF CACHE BOOL "")
add_subdirectory(../.. riffle EXCLUDE_FROM_ALL)

add_library(simulated MODULE main.cpp missing_calls.cpp ../collectives.cpp ../copy.cpp ../others.cpp)
target_include_directories(simulated PRIVATE ../..)
target_link_libraries(simulated PRIVATE riffle::riffle)
target_link_options(simulated PRIVATE -s
  LINKER:-Bsymbolic,--wrap=sched_yield,--wrap=_ZNSt6chrono3_V212steady_clock3nowEv)
