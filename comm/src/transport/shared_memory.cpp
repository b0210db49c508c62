#include "comm/src/transport/shared_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>

#include "core/src/arithmetic.hpp"

namespace riffle::detail {
namespace {

constexpr Index board_bytes = round_up(sizeof(Board), 4096);

std::size_t bytes_per_rank(int ranks) {
  return round_up(board_bytes + static_cast<Index>(Ring::area_bytes(ranks)), sysconf(_SC_PAGESIZE));
}

/// An open shared-memory object. Its maker unlinks it, so it lasts only as long as its mappings.
class Object {
 public:
  Object() = default;
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  ~Object() {
    unlink();
    if (descriptor >= 0) close(descriptor);
  }

  void make() {
    std::random_device random;
    const std::string name = text("/riffle-", getpid(), '-', std::hex, random(), random());
    descriptor = shm_open(name.c_str(), O_RDWR | O_CREAT | O_EXCL, 0600);
    if (descriptor >= 0) made = name;
  }

  void unlink() {
    if (!made.empty()) shm_unlink(made.c_str());
    made.clear();
  }

  int descriptor = -1;
  std::string made;
};

/// Collective: whether a step worked everywhere. `error` is an `errno` value, or 0.
bool worked(MPI_Comm node, const char* step, int error, std::string& why) {
  const int worst = -smallest(node, -error);
  if (worst != 0) why = text(step, " failed: ", std::generic_category().message(worst));
  return worst == 0;
}

}  // namespace

std::unique_ptr<SharedMemory> SharedMemory::create(MPI_Comm node, std::optional<bool> single_copy,
                                                   std::string& why) {
  const int ranks = size_of_comm(node);
  const int me = rank_in(node);
  const std::size_t stride = bytes_per_rank(ranks);

  Object object;
  if (me == 0) object.make();
  int error = me == 0 && object.descriptor < 0 ? errno : 0;
  const std::string name = broadcast_text(node, object.made, 0);
  if (me != 0 && !name.empty()) {
    object.descriptor = shm_open(name.c_str(), O_RDWR, 0);
    if (object.descriptor < 0) error = errno;
  }
  if (!worked(node, "shm_open", error, why)) return nullptr;
  object.unlink();

  // Reserving the pages now turns a short /dev/shm into an error here, not a SIGBUS later. Each
  // rank reserves its own, which puts them on its NUMA node.
  do {
    error = posix_fallocate(object.descriptor, static_cast<off_t>(me * stride),
                            static_cast<off_t>(stride));
  } while (error == EINTR);
  if (!worked(node, "reserving space in /dev/shm", error, why)) return nullptr;

  void* const base =
      mmap(nullptr, ranks * stride, PROT_READ | PROT_WRITE, MAP_SHARED, object.descriptor, 0);
  error = base == MAP_FAILED ? errno : 0;
  std::unique_ptr<SharedMemory> memory;
  if (error == 0) memory = std::make_unique<SharedMemory>(static_cast<std::byte*>(base), ranks, me);
  if (!worked(node, "mmap", error, why)) return nullptr;
  memory->peer_memory_ = PeerMemory::open(node, memory->ring_, single_copy);
  return memory;
}

SharedMemory::SharedMemory(std::byte* base, int ranks, int me)
    : base_(base),
      stride_(bytes_per_rank(ranks)),
      ranks_(ranks),
      ring_(base + board_bytes, stride_, ranks, me) {}

SharedMemory::~SharedMemory() { munmap(base_, ranks_ * stride_); }

}  // namespace riffle::detail
