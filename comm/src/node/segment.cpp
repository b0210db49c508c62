#include "comm/src/node/segment.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <limits>
#include <random>
#include <system_error>

#include "core/src/arithmetic.hpp"

namespace riffle::detail {
namespace {

/// An elastic area is mapped with this length, and again each time that it has doubled.
constexpr Index shortest_mapping = Index{4} << 20;
constexpr int most_doublings = 16;

/// Of this process's groups, on this node. MPI needs room for them all, however small a group is.
std::atomic<int> most_ranks{0};

/// The name of a shared-memory object that this rank made, which goes as soon as all have opened
/// it.
struct Name {
  Name() = default;
  Name(const Name&) = delete;
  Name& operator=(const Name&) = delete;
  ~Name() {
    if (!path.empty()) shm_unlink(path.c_str());
  }

  std::string path;
};

/// Collective: whether a step worked everywhere. `error` is an `errno` value, or 0.
bool worked(const SetupComm& node, const char* step, int error, std::string& why) {
  const auto worst = static_cast<int>(-node.smallest(-error));
  if (worst != 0) why = text(step, " failed: ", std::generic_category().message(worst));
  return worst == 0;
}

/// Collective. `descriptor` is set even where another rank has failed.
bool open_together(const SetupComm& node, int& descriptor, std::string& why) {
  Name made;
  int error = 0;
  if (node.rank() == 0) {
    std::random_device random;
    const std::string path = text("/riffle-", getpid(), '-', std::hex, random(), random());
    descriptor = shm_open(path.c_str(), O_RDWR | O_CREAT | O_EXCL, 0600);
    if (descriptor >= 0) made.path = path;
    if (descriptor < 0) error = errno;
  }
  const std::string path = node.broadcast(made.path, 0);
  if (descriptor < 0 && !path.empty()) {
    descriptor = shm_open(path.c_str(), O_RDWR, 0);
    if (descriptor < 0) error = errno;
  }
  return worked(node, "shm_open", error, why);
}

/// What is free in /dev/shm, beyond the room that is left for MPI and NCCL. Open MPI and NCCL each
/// take 4 to 16 MiB for a rank. In a container's 64 MiB, they are left half.
Index spare_bytes(int descriptor, int ranks) {
  constexpr Index left_for_each_rank = Index{64} << 20;
  struct statvfs space{};
  if (fstatvfs(descriptor, &space) != 0 || space.f_blocks == 0)
    return std::numeric_limits<Index>::max();
  const auto total = static_cast<Index>(space.f_blocks * space.f_frsize);
  const Index left = std::min(total / 2, left_for_each_rank * std::max(ranks, most_ranks.load()));
  return std::max<Index>(static_cast<Index>(space.f_bavail * space.f_frsize) - left, 0);
}

/// Returns an `errno` value, or 0. Pages go to the NUMA node of the rank that reserves them.
int allocate(int descriptor, int ranks, Index begin, Index end) {
  rlimit limit{};  // Passing it would raise SIGXFSZ.
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < static_cast<rlim_t>(end))
    return EFBIG;
  for (Index stretch = end - begin; begin < end;) {
    const Index spare = spare_bytes(descriptor, ranks);
    if (spare < end - begin) return ENOSPC;
    // Other ranks may have found the same room, so this takes a small share and looks again.
    stretch = std::min(
        {stretch, end - begin, round_up(spare / 8 / ranks + 1, SharedSegment::page_bytes())});
    const int error = posix_fallocate(descriptor, begin, stretch);
    if (error != 0 && error != EINTR) return error;
    if (error == 0) begin += stretch;
    // A signal undoes the whole attempt. Under a profiler's timer, only a short one gets through.
    if (error == EINTR) stretch = std::max(stretch / 2, SharedSegment::page_bytes());
  }
  return 0;
}

/// Collective. Under a limit on address space, most of that is for the program.
Index affordable(const SetupComm& node, int descriptor, Index wanted) {
  wanted = std::min(wanted, spare_bytes(descriptor, node.size()) / node.size());
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
    wanted = std::min(wanted, static_cast<Index>(limit.rlim_cur / 16 / node.size()));
  }
  return node.smallest(wanted) / SharedSegment::page_bytes() * SharedSegment::page_bytes();
}

}  // namespace

std::unique_ptr<SharedSegment> SharedSegment::create(const SetupComm& node, Index first_bytes,
                                                     Index optional_bytes, Index elastic_bytes,
                                                     std::string& why) {
  auto segment = std::make_unique<SharedSegment>();
  const int ranks = segment->ranks_ = node.size();
  const int me = segment->me_ = node.rank();
  most_ranks = std::max(most_ranks.load(), ranks);
  if (!open_together(node, segment->descriptor_, why)) return nullptr;

  const Index fixed = segment->fixed_bytes_ = round_up(first_bytes + optional_bytes, page_bytes());
  segment->first_bytes_ = first_bytes;
  const int error = allocate(segment->descriptor_, ranks, me * fixed, me * fixed + first_bytes);
  if (!worked(node, "reserving space in /dev/shm", error, why)) return nullptr;

  segment->elastic_bytes_ = affordable(node, segment->descriptor_, elastic_bytes);
  segment->elastic_.resize(ranks);
  // So that a prepared run need not allocate when it first reads a peer's area.
  segment->mappings_.reserve(1 + std::size_t{most_doublings} * ranks);
  segment->base_ = segment->map(0, ranks * fixed).data;
  if (!worked(node, "mmap", segment->base_ == nullptr ? errno : 0, why)) return nullptr;
  return segment;
}

SharedSegment::~SharedSegment() {
  for (const Mapping& mapping : mappings_) munmap(mapping.data, mapping.bytes);
  if (descriptor_ >= 0) close(descriptor_);
}

SharedSegment::Mapping SharedSegment::map(Index offset, Index bytes) {
  void* const data = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor_, offset);
  if (data == MAP_FAILED) return {};
  return mappings_.emplace_back(Mapping{static_cast<std::byte*>(data), bytes});
}

bool SharedSegment::map_elastic(int rank, Index bytes) {
  Index length = shortest_mapping;
  while (length < bytes) length *= 2;
  const Mapping mapping = map(elastic_start(rank), std::min(length, elastic_bytes_));
  if (mapping.data != nullptr) elastic_[rank] = mapping;
  return mapping.data != nullptr;
}

void SharedSegment::report_no_addresses() {
  throw TransportError(
      "out of host memory: there is no address space for a peer's data in shared memory");
}

bool SharedSegment::reserve_whole_fixed_area() {
  return allocate(descriptor_, ranks_, me_ * fixed_bytes_ + first_bytes_,
                  (me_ + 1) * fixed_bytes_) == 0;
}

bool SharedSegment::reserve(Index begin, Index end) {
  if (end > elastic_[me_].bytes && !map_elastic(me_, end)) return false;
  return allocate(descriptor_, ranks_, elastic_start() + begin, elastic_start() + end) == 0;
}

void SharedSegment::give_back(Index begin, Index end) const {
  // If the system refuses, the pages merely stay until the group ends.
  static_cast<void>(fallocate(descriptor_, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
                              elastic_start() + begin, end - begin));
}

Index SharedSegment::page_bytes() {
  static const Index bytes = sysconf(_SC_PAGESIZE);
  return bytes;
}

}  // namespace riffle::detail
