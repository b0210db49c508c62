#pragma once

// A stand-in for the few CUDA runtime calls that Riffle makes, for tests on machines without a GPU.
// It is a queue of deferred work, made strict so as to find bugs: see streams.cpp.
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <set>

#include "unit_tests/stand_in/calls.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,performance-enum-size)
#define CUDART_VERSION 13000  // NOLINT(modernize-macro-to-enum)
#define __device__
#define __global__
#define __launch_bounds__(...)
#define __shared__ static

enum cudaError_t {
  cudaSuccess,
  cudaErrorInvalidValue,
  cudaErrorMemoryAllocation,
  cudaErrorNotReady,
  cudaErrorInvalidResourceHandle,
  cudaErrorDevicesUnavailable,
  cudaErrorCapturedEvent,
  cudaErrorStreamCaptureUnsupported,
  cudaErrorStreamCaptureImplicit,
  cudaErrorStreamCaptureIsolation,
  cudaErrorStreamCaptureUnjoined,
  cudaErrorStreamCaptureInvalidated
};
enum cudaStreamCaptureMode { cudaStreamCaptureModeGlobal, cudaStreamCaptureModeRelaxed };
enum cudaStreamCaptureStatus { cudaStreamCaptureStatusNone, cudaStreamCaptureStatusActive };
enum { cudaStreamNonBlocking = 1, cudaEventDisableTiming = 2, cudaMemcpyDefault = 4 };
enum { cudaUserObjectNoDestructorSync = 1, cudaGraphUserObjectMove = 1 };
using cudaStream_t = struct StandInStream*;
using cudaEvent_t = struct StandInEvent*;
using cudaGraph_t = struct StandInGraph*;
using cudaGraphExec_t = struct StandInGraph*;
using cudaUserObject_t = struct StandInUserObject*;
struct cudaFuncAttributes {};
extern StandInStream* const cudaStreamPerThread;

struct dim3 {
  explicit dim3(unsigned size = 1) : x(size) {}
  unsigned x;
};
struct alignas(16) uint4 {
  unsigned x, y, z, w;
};
extern dim3 threadIdx, blockIdx, gridDim;

void __syncthreads();
/// The threads of a kernel take turns.
inline unsigned long long atomicAdd(unsigned long long* address, unsigned long long term) {
  unsigned long long before = 0;
  __builtin_memcpy(&before, address, sizeof before);
  term += before;
  __builtin_memcpy(address, &term, sizeof term);
  return before;
}
inline std::uint32_t __umulhi(std::uint32_t a, std::uint32_t b) {
  return static_cast<std::uint32_t>(std::uint64_t{a} * b >> 32);
}
inline std::uint64_t __umul64hi(std::uint64_t a, std::uint64_t b) {
  __extension__ using Wide = unsigned __int128;
  return static_cast<std::uint64_t>(Wide{a} * b >> 64);
}

namespace stand_in {

/// Where the bytes behind a device or pinned address are. Ends the process if the access is
/// misaligned, or not inside one allocation.
void* resolve(const void* address, std::size_t bytes, std::size_t alignment);
bool is_device(const void* address);

template <class T>
T* access(T* address, std::size_t bytes, std::size_t alignment) {
  return static_cast<T*>(resolve(address, bytes, alignment));
}

/// Queues a step, which is tried until it returns true. `talks` if other ranks wait for it.
void enqueue(cudaStream_t stream, std::function<bool()> step, bool talks = false);
/// What a GPU would do unasked, and peers rely on: runs each stream up to its last step that talks.
void keep_talking();
/// What freeing memory does first. Ends the process if a step that talks cannot finish.
void wait_for_talk(const char* function);
/// What NCCL's threads would do unasked.
extern void (*background)();
/// The stream that a handle means on a thread other than the caller's.
cudaStream_t on_another_thread(cudaStream_t stream);
/// If the stream is capturing, its graph holds the object for as long as it lives. Else false.
bool add_to_graph(cudaStream_t stream, std::shared_ptr<void> object);
/// The GPUs on which this process has a context, and those on which it had one when MPI started.
std::set<int> contexts();
const std::set<int>& contexts_at_mpi_init();
void note_mpi_init();
/// Makes a context on this thread's GPU if there is none, as most calls do. Returns that GPU.
int use_context();
/// Loads a kernel on this thread's GPU, unless it has been.
void load(const void* kernel);
[[noreturn]] void fail(const char* why);
/// Whether RIFFLE_STAND_IN names a behaviour.
bool asked_for(const char* behaviour);
/// How often the library has sent, received or probed through MPI.
inline int mpi_calls = 0;
/// While it is set, no device memory can be allocated.
inline bool is_full = false;
/// Kernel launches so far.
int launches();

}  // namespace stand_in

#define RIFFLE_GPU_ACCESS stand_in::access

cudaError_t cudaGetLastError();
const char* cudaGetErrorString(cudaError_t error);
cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaGetDevice(int* device);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaDeviceGetPCIBusId(char* id, int length, int device);
cudaError_t cudaDeviceGetStreamPriorityRange(int* lowest, int* highest);
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel);
cudaError_t cudaMalloc(void** data, std::size_t bytes);
cudaError_t cudaMallocHost(void** data, std::size_t bytes);
cudaError_t cudaFree(void* data);
cudaError_t cudaFreeHost(void* data);
cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, int kind,
                            cudaStream_t stream);
cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned flags, int priority);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status);
cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode* mode);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags);
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags);
cudaError_t cudaEventDestroy(cudaEvent_t event);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream);
cudaError_t cudaEventQuery(cudaEvent_t event);
cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode);
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph);
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus* status,
                                     unsigned long long* id, cudaGraph_t* graph = nullptr);
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long flags);
cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream);
cudaError_t cudaGraphDestroy(cudaGraph_t graph);
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable);
cudaError_t cudaUserObjectCreate(cudaUserObject_t* object, void* pointer, void (*destroy)(void*),
                                 unsigned references, unsigned flags);
cudaError_t cudaGraphRetainUserObject(cudaGraph_t graph, cudaUserObject_t object,
                                      unsigned references, unsigned flags);

namespace stand_in {
cudaError_t launch(dim3 grid, dim3 block, std::function<void()> thread, cudaStream_t stream);
}

template <class Argument>
cudaError_t cudaLaunchKernel(void (*kernel)(Argument), dim3 grid, dim3 block, void** arguments,
                             std::size_t /*shared_bytes*/, cudaStream_t stream) {
  static_assert(sizeof(Argument) <= 4096);
  STAND_IN_CALL;
  stand_in::load(reinterpret_cast<const void*>(kernel));
  return stand_in::launch(
      grid, block, [kernel, argument = *static_cast<Argument*>(arguments[0])] { kernel(argument); },
      stream);
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,performance-enum-size)
