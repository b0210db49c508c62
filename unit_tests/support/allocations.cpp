// Replaces the global `operator new`, so as to count its calls. The other forms call these.
#include "unit_tests/support/allocations.hpp"

#include <algorithm>
#include <cstdlib>
#include <new>

#include "unit_tests/stand_in/calls.hpp"

namespace {

thread_local std::size_t allocations = 0;

void* allocate(std::size_t bytes, std::size_t alignment) noexcept {
  if (!stand_in::Call::is_running()) ++allocations;
  void* block = nullptr;
  alignment = std::max(alignment, alignof(std::max_align_t));
  return posix_memalign(&block, alignment, std::max<std::size_t>(bytes, 1)) == 0 ? block : nullptr;
}

void* or_throw(void* block) {
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

}  // namespace

void* operator new(std::size_t bytes) { return or_throw(allocate(bytes, 1)); }
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return allocate(bytes, 1);
}
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return or_throw(allocate(bytes, static_cast<std::size_t>(alignment)));
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*bytes*/) noexcept { std::free(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  std::free(block);
}

namespace riffle::test {

std::size_t heap_allocations() { return allocations; }

int device_allocations_and_uploads() {
  int total = 0;
  for (const auto& [function, count] : stand_in::Call::counts()) {
    for (const char* part : {"Malloc", "Create", "Memcpy"}) {
      if (function.find(part) != std::string::npos) total += count;
    }
  }
  return total;
}

}  // namespace riffle::test
