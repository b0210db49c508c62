#include "c/tests/memory.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <list>
#include <vector>

#ifdef RIFFLE_TESTS_DEVICE
#include "core/src/gpu/vendor.hpp"
#endif

namespace {

bool is_on_device = false;

#ifdef RIFFLE_TESTS_DEVICE
void require(RIFFLE_GPU(Error_t) status) {
  if (status != RIFFLE_GPU(Success)) std::abort();
}

void* allocate_on_device(std::size_t bytes) {
  void* data = nullptr;
  require(RIFFLE_GPU(Malloc)(&data, bytes));
  return data;
}

void copy_with_device(void* to, const void* from, std::size_t bytes) {
  require(RIFFLE_GPU(MemcpyAsync)(to, from, bytes, RIFFLE_GPU(MemcpyDefault), nullptr));
  require(RIFFLE_GPU(StreamSynchronize)(nullptr));
}
#else
void* allocate_on_device(std::size_t /*bytes*/) { std::abort(); }
void copy_with_device(void* /*to*/, const void* /*from*/, std::size_t /*bytes*/) { std::abort(); }
#endif

}  // namespace

void test_use_device(int device) {
  is_on_device = device >= 0;
  if (!is_on_device) std::puts("RIFFLE TEST SKIPPED: there is no GPU");
}

void* test_copy_of(const void* host, std::size_t bytes) {
  static std::list<std::vector<std::byte>> on_host;
  void* const copy = is_on_device ? allocate_on_device(bytes) : on_host.emplace_back(bytes).data();
  test_read(copy, host, bytes);
  return copy;
}

void test_read(void* host, const void* copy, std::size_t bytes) {
  is_on_device ? copy_with_device(host, copy, bytes) : void(std::memcpy(host, copy, bytes));
}
