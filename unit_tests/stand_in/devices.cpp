// Eight GPUs, or as many as RIFFLE_STAND_IN says. As in CUDA 12, each thread starts on GPU 0, and
// choosing or using a GPU leaves a context on it for as long as the process lives.
#include <cuda.h>
#include <cuda_runtime.h>
#include <fcntl.h>
#include <sys/file.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>

namespace stand_in {
namespace {

thread_local int current_device = 0;

struct Contexts {
  std::mutex mutex;  ///< The watchdog's thread may make one.
  std::set<int> now;
  std::set<int> at_mpi_init;
};

Contexts& all_contexts() {
  static auto& contexts = *new Contexts;
  return contexts;
}

/// In exclusive mode a GPU takes one process. The variable gives the start of a lock file's name.
bool may_have(int device) {
  const char* const stem = std::getenv("RIFFLE_STAND_IN_EXCLUSIVE");
  if (stem == nullptr) return true;
  const int file = open((stem + std::to_string(device)).c_str(), O_CREAT | O_RDWR, 0600);
  return flock(file, LOCK_EX | LOCK_NB) == 0;
}

bool make_context(int device) {
  const std::lock_guard lock(all_contexts().mutex);
  std::set<int>& contexts = all_contexts().now;
  if (contexts.count(device) == 0 && !may_have(device)) return false;
  contexts.insert(device);
  return true;
}

}  // namespace

std::set<int> contexts() {
  const std::lock_guard lock(all_contexts().mutex);
  return all_contexts().now;
}

const std::set<int>& contexts_at_mpi_init() { return all_contexts().at_mpi_init; }
void note_mpi_init() { all_contexts().at_mpi_init = contexts(); }

int use_context() {
  if (!make_context(current_device)) fail("the GPU is in exclusive mode, and is taken");
  return current_device;
}

}  // namespace stand_in

using namespace stand_in;

cudaError_t cudaGetLastError() {
  STAND_IN_CALL;
  return cudaSuccess;
}

const char* cudaGetErrorString(cudaError_t error) {
  if (error >= cudaErrorCapturedEvent) return "not permitted in a capture";
  switch (error) {
    case cudaErrorMemoryAllocation: return "out of memory";
    case cudaErrorInvalidResourceHandle: return "invalid resource handle";
    case cudaErrorDevicesUnavailable: return "the device is busy";
    default: return "invalid value";
  }
}

cudaError_t cudaGetDeviceCount(int* count) {
  STAND_IN_CALL;
  return *count = asked_for("one-gpu") ? 1 : asked_for("four-gpus") ? 4 : 8, cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  STAND_IN_CALL;
  return *device = current_device, cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  STAND_IN_CALL;
  if (!make_context(device)) return cudaErrorDevicesUnavailable;
  return current_device = device, cudaSuccess;
}

cudaError_t cudaDeviceGetStreamPriorityRange(int* lowest, int* highest) {
  STAND_IN_CALL;
  return use_context(), *lowest = *highest = 0, cudaSuccess;
}

cudaError_t cudaDeviceGetPCIBusId(char* id, int length, int device) {
  STAND_IN_CALL;
  return std::snprintf(id, length, "0000:e%d:00.0", device), cudaSuccess;
}

CUresult cuDevicePrimaryCtxGetState(int device, unsigned* flags, int* active) {
  STAND_IN_CALL;
  return *flags = 0, *active = static_cast<int>(contexts().count(device)), CUDA_SUCCESS;
}
