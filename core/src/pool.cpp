#include "core/src/pool.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <mutex>
#include <string_view>
#include <vector>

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
  /// The buffers of one size. There is room for all of them, so that ending a lease cannot throw.
  struct Bin {
    std::vector<Buffer> free;
    std::size_t leased = 0;
  };
  using Bins = std::map<Index, Bin>;

  /// Frees one of a bin's buffers, and returns the next bin if that was its last.
  Bins::iterator drop_one(Bins::iterator bin) {
    bytes -= bin->first;
    bin->second.free.pop_back();
    return bin->second.free.empty() && bin->second.leased == 0 ? bins.erase(bin) : bin;
  }

  std::mutex mutex;
  Bins bins;
  Index bytes = 0;
};

Pool::Lease& Pool::Lease::operator=(Lease&& other) noexcept {
  std::swap(shelf_, other.shelf_);
  std::swap(buffer_, other.buffer_);
  return *this;
}

void Pool::Lease::end() noexcept {
  const std::lock_guard lock(shelf_->mutex);
  Shelf::Bin& bin = shelf_->bins.find(buffer_.size())->second;
  --bin.leased;
  bin.free.push_back(std::move(buffer_));
}

Pool::Pool(Space space) : space_(space), shelf_(std::make_shared<Shelf>()) {}

Pool::Lease Pool::lease(Index bytes) {
  if (bytes == 0) return {};
  const std::lock_guard lock(shelf_->mutex);
  Shelf::Bins& bins = shelf_->bins;
  const auto has_free = [](const auto& bin) { return !bin.second.free.empty(); };
  const auto fitting = bins.lower_bound(bytes);
  auto bin = std::find_if(fitting, bins.end(), has_free);
  if (bin == bins.end()) {
    // On the host, the new buffer replaces the largest of those that were too small.
    const auto smaller = std::find_if(std::make_reverse_iterator(fitting), bins.rend(), has_free);
    if (space_ == Space::host && smaller != bins.rend())
      shelf_->drop_one(std::prev(smaller.base()));
    Buffer buffer(space_, space_ == Space::host ? bytes : size_class(bytes));
    bin = bins.try_emplace(buffer.size()).first;
    std::vector<Buffer>& free = bin->second.free;
    if (free.capacity() <= bin->second.leased) free.reserve(2 * bin->second.leased + 1);
    shelf_->bytes += buffer.size();
    free.push_back(std::move(buffer));
  }
  ++bin->second.leased;
  Lease lease(shelf_, std::move(bin->second.free.back()));
  bin->second.free.pop_back();
  return lease;
}

void Pool::release() {
  const std::lock_guard lock(shelf_->mutex);
  for (auto bin = shelf_->bins.begin(); bin != shelf_->bins.end();) {
    bin = bin->second.free.empty() ? std::next(bin) : shelf_->drop_one(bin);
  }
}

Index Pool::bytes() const {
  const std::lock_guard lock(shelf_->mutex);
  return shelf_->bytes;
}

}  // namespace riffle::detail
