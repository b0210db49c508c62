#include "core/src/pool.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <vector>

#include "core/src/arithmetic.hpp"
#include "core/src/gpu/network_kernels.hpp"
#include "core/src/gpu/runtime.hpp"
#include "core/src/kokkos_bridge.hpp"

namespace riffle::detail {
namespace {

const char* name_of(Space space) {
  return space == Space::host ? "Host" : space == Space::pinned ? "HostPinned" : "Device";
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

// GPU buffers are never freed while calls run, since that waits for the device. Sizes that grow
// in steps bound what a slowly growing workload leaves behind.
Index size_class(Index bytes) {
  Index step = 4096;
  while (step * 4 < bytes) step *= 2;
  return round_up(bytes, step);
}

}  // namespace

Buffer::Buffer(Space space, Index bytes) {
  if (bytes == 0) return;
  void* data = space == Space::host     ? allocate_host(bytes)
               : space == Space::pinned ? gpu::allocate_pinned(bytes)
                                        : gpu::allocate(bytes);
  data_ = {static_cast<std::byte*>(data), Free{space, bytes}};
  profile_allocation(name_of(space), data, bytes, true);
}

void Buffer::Free::operator()(std::byte* data) const {
  profile_allocation(name_of(space), data, bytes, false);
  switch (space) {
    case Space::host: std::free(data); break;
    case Space::pinned: gpu::when_quiet([data] { gpu::free_pinned(data); }); break;
    case Space::device: gpu::when_quiet([data] { gpu::free(data); }); break;
  }
}

struct Pool::Shelf {
  std::mutex mutex;
  std::vector<Buffer> free;  ///< Smallest first.
  std::size_t leases = 0;
  Index bytes = 0;

  auto first_of_at_least(Index size) {
    return std::partition_point(free.begin(), free.end(),
                                [&](const Buffer& buffer) { return buffer.size() < size; });
  }
};

Pool::Lease& Pool::Lease::operator=(Lease&& other) noexcept {
  std::swap(shelf_, other.shelf_);
  std::swap(buffer_, other.buffer_);
  return *this;
}

void Pool::Lease::end() noexcept {
  const std::lock_guard lock(shelf_->mutex);
  --shelf_->leases;
  const auto place = shelf_->first_of_at_least(buffer_.size());
  shelf_->free.insert(place, std::move(buffer_));
}

Pool::Pool(Space space) : space_(space), shelf_(std::make_shared<Shelf>()) {}

Pool::Lease Pool::lease(Index bytes) {
  if (bytes == 0) return {};
  const std::lock_guard lock(shelf_->mutex);
  std::vector<Buffer>& free = shelf_->free;
  Buffer buffer;
  if (const auto best = shelf_->first_of_at_least(bytes); best != free.end()) {
    buffer = std::move(*best);
    free.erase(best);
  } else {
    if (space_ == Space::host && !free.empty()) {
      // The new buffer replaces the largest of those that were too small.
      shelf_->bytes -= free.back().size();
      free.pop_back();
    }
    // Room for every buffer, so that ending a lease cannot throw.
    const std::size_t buffers = free.size() + shelf_->leases + 1;
    if (free.capacity() < buffers) free.reserve(2 * buffers);
    buffer = Buffer(space_, space_ == Space::host ? bytes : size_class(bytes));
    shelf_->bytes += buffer.size();
  }
  ++shelf_->leases;
  return {shelf_, std::move(buffer)};
}

void Pool::release() {
  const std::lock_guard lock(shelf_->mutex);
  for (const Buffer& buffer : shelf_->free) shelf_->bytes -= buffer.size();
  shelf_->free.clear();
}

Index Pool::bytes() const {
  const std::lock_guard lock(shelf_->mutex);
  return shelf_->bytes;
}

}  // namespace riffle::detail
