#include "comm/src/node/segment.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <random>
#include <system_error>

#include "core/src/arithmetic.hpp"

namespace riffle::detail {
namespace {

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

/// Returns an `errno` value, or 0. Pages go to the NUMA node of the rank that reserves them.
int allocate(int descriptor, Index begin, Index end) {
  rlimit limit{};  // Passing it would raise SIGXFSZ.
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < static_cast<rlim_t>(end))
    return EFBIG;
  // A signal undoes the whole attempt. Under a profiler's timer, only a short one gets through.
  for (Index stretch = end - begin; begin < end;) {
    const int error = posix_fallocate(descriptor, begin, std::min(stretch, end - begin));
    if (error != 0 && error != EINTR) return error;
    if (error == 0) begin += stretch;
    if (error == EINTR) stretch = std::max(stretch / 2, SharedSegment::page_bytes());
  }
  return 0;
}

/// Collective. Elastic areas take at most half of what is free, which leaves room for MPI and NCCL.
Index affordable(const SetupComm& node, int descriptor, Index wanted) {
  struct statvfs space{};
  if (fstatvfs(descriptor, &space) == 0 && space.f_blocks > 0) {
    const auto free = static_cast<Index>(space.f_bavail * space.f_frsize);
    wanted = std::min(wanted, free / 2 / node.size());
  }
  return node.smallest(wanted) / SharedSegment::page_bytes() * SharedSegment::page_bytes();
}

}  // namespace

std::unique_ptr<SharedSegment> SharedSegment::create(const SetupComm& node, Index fixed_bytes,
                                                     Index elastic_bytes, std::string& why) {
  const int ranks = node.size();
  const int me = node.rank();
  auto segment = std::make_unique<SharedSegment>();
  if (!open_together(node, segment->descriptor_, why)) return nullptr;

  const Index fixed = segment->fixed_bytes_ = round_up(fixed_bytes, page_bytes());
  const int error = allocate(segment->descriptor_, me * fixed, (me + 1) * fixed);
  if (!worked(node, "reserving space in /dev/shm", error, why)) return nullptr;

  // A limit on address space may allow the fixed areas alone.
  for (const Index elastic : {affordable(node, segment->descriptor_, elastic_bytes), Index{0}}) {
    const Index bytes = ranks * (fixed + elastic);
    void* const base =
        mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, segment->descriptor_, 0);
    if (!worked(node, "mmap", base == MAP_FAILED ? errno : 0, why)) {
      if (base != MAP_FAILED) munmap(base, bytes);
      continue;
    }
    segment->base_ = static_cast<std::byte*>(base);
    segment->mapped_bytes_ = bytes;
    segment->elastic_start_ = ranks * fixed + me * elastic;
    segment->elastic_bytes_ = elastic;
    return segment;
  }
  return nullptr;
}

SharedSegment::~SharedSegment() {
  if (base_ != nullptr) munmap(base_, mapped_bytes_);
  if (descriptor_ >= 0) close(descriptor_);
}

bool SharedSegment::reserve(Index begin, Index end) const {
  return allocate(descriptor_, elastic_start_ + begin, elastic_start_ + end) == 0;
}

void SharedSegment::give_back(Index begin, Index end) const {
  // If the system refuses, the pages merely stay until the group ends.
  static_cast<void>(madvise(elastic_area() + begin, end - begin, MADV_REMOVE));
}

Index SharedSegment::page_bytes() {
  static const Index bytes = sysconf(_SC_PAGESIZE);
  return bytes;
}

}  // namespace riffle::detail
