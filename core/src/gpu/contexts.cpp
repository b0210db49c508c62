// The two questions that must be answered without making a context. CUDA's runtime cannot do that,
// so they go to its driver.
#include <array>

#include "core/src/gpu/runtime.hpp"
#include "core/src/gpu/vendor.hpp"

#ifndef RIFFLE_GPU_IS_HIP
#include <cuda.h>
#include <dlfcn.h>

// The runtime has loaded the driver by then. Linking it would keep a program from starting on a
// node without one.
#ifndef RIFFLE_GPU_DRIVER_FUNCTION
#define RIFFLE_GPU_DRIVER_FUNCTION(name) \
  reinterpret_cast<decltype(&(name))>(dlsym(dlopen("libcuda.so.1", RTLD_LAZY), #name))
#endif
#endif

namespace riffle::detail::gpu {

#ifdef RIFFLE_GPU_IS_HIP

Home home_of(const void* address) {
  hipPointerAttribute_t attributes{};
  const hipError_t status = hipPointerGetAttributes(&attributes, address);
  ignore(status);
  if (status != hipSuccess || attributes.device < 0) return {};
  return {attributes.device, attributes.hostPointer == nullptr && attributes.isManaged == 0};
}

// Choosing a device costs HIP nothing.
void return_to_device(int device) noexcept { ignore(hipSetDevice(device)); }

#else

Home home_of(const void* address) {
  static auto* ask = RIFFLE_GPU_DRIVER_FUNCTION(cuPointerGetAttributes);
  int device = -1;
  int type = 0;
  int is_managed = 0;
  std::array names{CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                   CU_POINTER_ATTRIBUTE_IS_MANAGED};
  std::array<void*, 3> values{&device, &type, &is_managed};
  const auto pointer = reinterpret_cast<CUdeviceptr>(address);
  if (ask == nullptr || ask(3, names.data(), values.data(), pointer) != CUDA_SUCCESS) return {};
  return device < 0 ? Home() : Home{device, type == CU_MEMORYTYPE_DEVICE && is_managed == 0};
}

// From CUDA 12 on, choosing a device makes a context there, which takes about 500 MiB.
void return_to_device(int device) noexcept {
  static auto* ask = RIFFLE_GPU_DRIVER_FUNCTION(cuDevicePrimaryCtxGetState);
  unsigned flags = 0;
  int is_active = 1;
  if (ask != nullptr && ask(device, &flags, &is_active) == CUDA_SUCCESS && is_active == 0) return;
  ignore(cudaSetDevice(device));
}

#endif

}  // namespace riffle::detail::gpu
