#include "core/src/pool.hpp"

#include <riffle/detail/recycling.hpp>

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <string_view>

#include "core/src/arithmetic.hpp"
#include "core/src/gpu/cleanups.hpp"
#include "core/src/gpu/runtime.hpp"
#include "core/src/kokkos_bridge.hpp"

namespace riffle::detail {
namespace {

/// Kokkos's own names for its memory spaces, which are all that some tools accept.
const char* name_of(Space space) {
  if (space == Space::host) return "Host";
  const bool is_hip = std::string_view(gpu::vendor()) == "HIP";
  if (space == Space::pinned) return is_hip ? "HIPHostPinned" : "CudaHostPinned";
  return is_hip ? "HIP" : "Cuda";
}

void* allocate_host(Index bytes) {
  // Huge pages spare a large buffer most of its first-touch faults.
  constexpr Index huge_page = Index{2} << 20;
  const Index alignment = bytes >= 2 * huge_page ? huge_page : 64;
  void* data = nullptr;
  if (posix_memalign(&data, alignment, bytes) != 0) {
    throw TransportError(text("out of host memory for a buffer of ", bytes, " bytes"));
  }
#ifdef MADV_HUGEPAGE
  if (alignment == huge_page) madvise(data, bytes, MADV_HUGEPAGE);  // Advice may be refused.
#endif
  return data;
}

/// A lease may last, as a route's does, and a small one must not keep a large buffer for so long.
bool may_serve(Index buffer_bytes, Index bytes) {
  return buffer_bytes / 4 <= std::max<Index>(bytes, 1024);
}

}  // namespace

Index size_class(Index bytes) {
  Index step = 4096;
  while (step < bytes / 4) step *= 2;
  return checked_product(divide_up(bytes, step), step);
}

Buffer::Buffer(Space space, Index bytes) {
  if (bytes == 0) return;
  const int device = space == Space::host ? -1 : gpu::current_device();
  void* data = space == Space::host     ? allocate_host(bytes)
               : space == Space::pinned ? gpu::allocate_pinned(bytes)
                                        : gpu::allocate(bytes);
  data_ = {static_cast<std::byte*>(data), Free{space, device, bytes}};
  profile_allocation(name_of(space), data, bytes, true);
}

void Buffer::Free::operator()(std::byte* data) const {
  profile_allocation(name_of(space), data, bytes, false);
  switch (space) {
    case Space::host: std::free(data); break;
    case Space::pinned: gpu::when_quiet(device, [data] { gpu::free_pinned(data); }); break;
    case Space::device: gpu::when_quiet(device, [data] { gpu::free(data); }); break;
  }
}

struct Pool::Shelf {
  std::mutex mutex;
  Buffers free;
  Index bytes = 0;
};

Pool::Lease& Pool::Lease::operator=(Lease&& other) noexcept {
  std::swap(shelf_, other.shelf_);
  std::swap(buffer_, other.buffer_);
  return *this;
}

Pool::Lease::Lease(std::shared_ptr<Shelf> shelf, Buffers::node_type buffer)
    : shelf_(std::move(shelf)), buffer_(std::move(buffer)) {
  bytes_held() += buffer_.key();
}

void Pool::Lease::end() noexcept {
  bytes_held() -= buffer_.key();
  const std::lock_guard lock(shelf_->mutex);
  // In front of its equals, so that the next lease gets the one that is in the cache.
  const auto equals = shelf_->free.lower_bound(buffer_.key());
  shelf_->free.insert(equals, std::move(buffer_));
}

Pool::Pool(Space space) : space_(space), shelf_(std::make_shared<Shelf>()) {}

Pool::Lease Pool::lease(Index bytes) {
  if (bytes == 0) return {};
  const std::lock_guard lock(shelf_->mutex);
  Buffers& free = shelf_->free;
  const auto fitting = free.lower_bound(bytes);
  if (fitting != free.end() && may_serve(fitting->first, bytes))
    return {shelf_, free.extract(fitting)};
  // On the host, the new buffer replaces the largest of those that were too small.
  if (space_ == Space::host && fitting != free.begin() &&
      may_serve(bytes, std::prev(fitting)->first)) {
    shelf_->bytes -= free.extract(std::prev(fitting)).key();
  }
  // GPU buffers are never freed while calls run, since that waits for the device. Size classes
  // bound what a slowly growing workload leaves behind.
  const Index size = space_ == Space::host ? bytes : size_class(bytes);
  const auto made = free.emplace(size, Buffer(space_, size));
  shelf_->bytes += size;
  return {shelf_, free.extract(made)};
}

void Pool::release() {
  const std::lock_guard lock(shelf_->mutex);
  for (const auto& [size, buffer] : shelf_->free) shelf_->bytes -= size;
  shelf_->free.clear();
}

Index Pool::bytes() const {
  const std::lock_guard lock(shelf_->mutex);
  return shelf_->bytes;
}

}  // namespace riffle::detail
