// Device addresses are pages that the host may not touch. The bytes behind them live elsewhere,
// start as garbage, and are reached only through `resolve`.
#include <cuda.h>
#include <cuda_runtime.h>
#include <sys/mman.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <vector>

#include "unit_tests/stand_in/streams.hpp"

namespace stand_in {
namespace {

constexpr std::size_t device_space = std::size_t{1} << 36;

struct Allocation {
  const char* start;
  std::vector<char> bytes;
  int device;  ///< Or -1 for pinned memory, which every GPU can reach.
};

std::map<const char*, Allocation>& allocations() {
  static auto& all = *new std::map<const char*, Allocation>;
  return all;
}

char* device_base() {
  static void* const base =
      mmap(nullptr, device_space, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (base == MAP_FAILED) fail("no address space for the device");
  return static_cast<char*>(base);
}

Allocation* find(const void* address) {
  auto next = allocations().upper_bound(static_cast<const char*>(address));
  if (next == allocations().begin()) return nullptr;
  Allocation& allocation = (--next)->second;
  return address < allocation.start + allocation.bytes.size() ? &allocation : nullptr;
}

cudaError_t allocate(void** data, std::size_t bytes, bool on_device) {
  static std::size_t used = 0;  // Addresses are never reused, so a stale one is caught.
  const int device = use_context();
  if (breaks_a_capture()) return cudaErrorStreamCaptureUnsupported;
  if (bytes > device_space - used || (on_device && is_full)) return cudaErrorMemoryAllocation;
  std::vector<char> storage(bytes, '\x7b');
  char* const start = on_device ? device_base() + used : storage.data();
  if (on_device) used += (bytes / 256 + 2) * 256;
  allocations()[start] = {start, std::move(storage), on_device ? device : -1};
  *data = start;
  return cudaSuccess;
}

}  // namespace

void fail(const char* why) {
  std::fprintf(stderr, "GPU stand-in: %s\n", why);
  std::abort();
}

bool asked_for(const char* behaviour) {
  const char* const asked = std::getenv("RIFFLE_STAND_IN");
  return asked != nullptr && std::strstr(asked, behaviour) != nullptr;
}

bool is_device(const void* address) {
  return address >= device_base() && address < device_base() + device_space;
}

void* resolve(const void* address, std::size_t bytes, std::size_t alignment) {
  if (reinterpret_cast<std::uintptr_t>(address) % alignment != 0) fail("misaligned access");
  Allocation* const allocation = find(address);
  const std::size_t offset =
      allocation == nullptr ? 0 : static_cast<const char*>(address) - allocation->start;
  if (allocation == nullptr || bytes > allocation->bytes.size() - offset)
    fail("access out of range");
  if (running_device >= 0 && allocation->device >= 0 && allocation->device != running_device)
    fail("a kernel has touched the memory of another GPU");
  return &allocation->bytes[offset];
}

}  // namespace stand_in

using namespace stand_in;

cudaError_t cudaMalloc(void** data, std::size_t bytes) {
  STAND_IN_CALL;
  return allocate(data, bytes, true);
}
cudaError_t cudaMallocHost(void** data, std::size_t bytes) {
  STAND_IN_CALL;
  return allocate(data, bytes, false);
}
cudaError_t cudaFreeHost(void* data) {
  STAND_IN_CALL;
  return cudaFree(data);
}

// It waits for NCCL's kernels, which may never end. It does not wait for other work, which is then
// caught using freed memory.
cudaError_t cudaFree(void* data) {
  STAND_IN_CALL;
  use_context();
  if (breaks_a_capture()) return cudaErrorStreamCaptureUnsupported;
  wait_for_talk("cudaFree");
  return allocations().erase(static_cast<char*>(data)) == 1 ? cudaSuccess : cudaErrorInvalidValue;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** values,
                                CUdeviceptr address) {
  STAND_IN_CALL;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const Allocation* const allocation = find(reinterpret_cast<const void*>(address));
  const int device = allocation != nullptr ? allocation->device : -1;
  for (unsigned i = 0; i < count; ++i) {
    int& value = *static_cast<int*>(values[i]);
    switch (attributes[i]) {
      case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: value = device >= 0 ? device : -2; break;
      case CU_POINTER_ATTRIBUTE_MEMORY_TYPE: value = device >= 0 ? CU_MEMORYTYPE_DEVICE : 0; break;
      case CU_POINTER_ATTRIBUTE_IS_MANAGED: value = 0; break;
    }
  }
  return CUDA_SUCCESS;
}

// Pageable memory is read at once, and written as late as any other.
cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, int /*kind*/,
                            cudaStream_t stream) {
  STAND_IN_CALL;
  use_context();
  stand_in::Call::longest_copy = std::max(stand_in::Call::longest_copy, bytes);
  const auto pageable = [](const void* address) {
    return !is_device(address) && find(address) == nullptr;
  };
  const auto* const first = static_cast<const char*>(from);
  std::vector<char> early(first, first + (pageable(from) ? bytes : 0));
  enqueue(stream, [=, plain = pageable(to), early = std::move(early)] {
    std::memcpy(plain ? to : resolve(to, bytes, 1),
                early.empty() ? resolve(from, bytes, 1) : early.data(), bytes);
    return true;
  });
  return cudaSuccess;
}
