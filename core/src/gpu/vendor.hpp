#pragma once

// The one place that tells CUDA from HIP. `RIFFLE_GPU(Malloc)` is `cudaMalloc` or `hipMalloc`.
#ifdef RIFFLE_GPU_IS_HIP
#include <hip/hip_runtime.h>
#define RIFFLE_GPU(name) hip##name
#define RIFFLE_GPU_VENDOR "HIP"
#define RIFFLE_GPU_MALLOC_PINNED(data, bytes) hipHostMalloc(data, bytes, hipHostMallocDefault)
#define RIFFLE_GPU_FREE_PINNED hipHostFree
#if HIP_VERSION >= 50300000
#define RIFFLE_GPU_CAPTURED_GRAPH hipStreamGetCaptureInfo_v2
#endif
#else
#include <cuda_runtime.h>
#define RIFFLE_GPU(name) cuda##name
#define RIFFLE_GPU_VENDOR "CUDA"
#define RIFFLE_GPU_MALLOC_PINNED(data, bytes) cudaMallocHost(data, bytes)
#define RIFFLE_GPU_FREE_PINNED cudaFreeHost
#if CUDART_VERSION >= 12000
#define RIFFLE_GPU_CAPTURED_GRAPH cudaStreamGetCaptureInfo
#elif CUDART_VERSION >= 11030
#define RIFFLE_GPU_CAPTURED_GRAPH cudaStreamGetCaptureInfo_v2
#endif
#endif

namespace riffle::detail::gpu {

/// Throws `TransportError` unless the runtime reported success.
void check(RIFFLE_GPU(Error_t) status, const char* doing);
/// Clears an error, so that the application's next check does not take it for its own.
void ignore(RIFFLE_GPU(Error_t) status);

inline RIFFLE_GPU(Stream_t) as_stream(void* stream) {
  return static_cast<RIFFLE_GPU(Stream_t)>(stream);
}

}  // namespace riffle::detail::gpu
