# Riffle's GPU kernels alone: needs nvcc or hipcc, and neither Kokkos nor MPI. See scripts/gpu-check.
cmake_minimum_required(VERSION 3.22)
project(riffle_gpu_check LANGUAGES CXX)
set(RIFFLE_GPU CUDA CACHE STRING "CUDA, HIP or emulated")
set(RIFFLE_ENABLE_NCCL OFF)
include(../../../cmake/RiffleTargets.cmake)
include(../../../cmake/RiffleGpu.cmake)

set(sources
  core/src/gpu/cleanups.cpp core/src/gpu/contexts.cpp core/src/gpu/runtime.cpp core/src/index_list.cpp core/src/pool.cpp
  core/src/recycling.cpp core/src/region.cpp core/src/selection.cpp core/src/settings.cpp core/src/tensor.cpp core/src/text.cpp
  core/src/without_kokkos.cpp
  kernels/src/gpu/buckets.cpp kernels/src/gpu/device_engine.cpp kernels/src/gpu/job_builder.cpp
  kernels/src/gpu/simple_job_builder.cpp kernels/src/gpu/words.cpp
  kernels/src/host/block.cpp kernels/src/host/box_list.cpp kernels/src/host/buckets.cpp kernels/src/host/host_engine.cpp
  kernels/src/host/lines.cpp kernels/src/host/patch.cpp kernels/src/host/transposition.cpp)
if(RIFFLE_GPU STREQUAL "emulated")
  foreach(part devices graphs kernels memory streams)
    list(APPEND sources unit_tests/stand_in/${part}.cpp)
  endforeach()
endif()
list(TRANSFORM sources PREPEND ${riffle_root})
add_executable(riffle-gpu-check ../kernels.cpp ../no_kokkos.cpp ${sources} ${RIFFLE_GPU_KERNELS})
riffle_private_target(riffle-gpu-check)
riffle_use_gpu(riffle-gpu-check)
