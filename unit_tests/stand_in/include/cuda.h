#pragma once

// A stand-in for the two calls that Riffle makes to the CUDA driver. Neither makes a context.
// NOLINTBEGIN(readability-identifier-naming,performance-enum-size)
enum CUresult { CUDA_SUCCESS };
enum CUmemorytype { CU_MEMORYTYPE_DEVICE = 2 };
enum CUpointer_attribute {
  CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
  CU_POINTER_ATTRIBUTE_IS_MANAGED,
  CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
};
using CUdeviceptr = unsigned long long;

CUresult cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* active);
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** values,
                                CUdeviceptr address);
// NOLINTEND(readability-identifier-naming,performance-enum-size)

#define RIFFLE_GPU_DRIVER_FUNCTION(name) (&(name))
