#pragma once

#include <mpi.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include <riffle/stream.hpp>
#include <riffle/types.hpp>

namespace riffle {
namespace detail {
struct GroupState;
struct Access;
}  // namespace detail

using Seconds = std::chrono::duration<double>;

/// Which paths a group may take. Each can be forced, so that it can be tested and timed anywhere.
enum class Transport : std::uint8_t {
  automatic,  ///< Shared memory within a node; for device data NCCL, GPU-aware MPI or staging.
  messages,   ///< MPI messages only: no shared memory and no NCCL.
  staged,     ///< Device data goes through pinned host memory.
  gpu_aware,  ///< Device pointers go to MPI, whether or not it says that it takes them.
  nccl        ///< Making the group fails unless NCCL or RCCL can be used.
};

/// What is not set here comes from `RIFFLE_TRANSPORT`, `RIFFLE_TIMEOUT` and `RIFFLE_CHECK`.
struct GroupOptions {
  std::optional<Transport> transport;
  std::optional<Seconds> timeout;
  std::optional<bool> checked;
  /// Sets up nothing for device memory, and never touches the GPU.
  bool host_only = false;
};

/// Ranks that make calls together. A cheap handle: copies and modifiers share one set of
/// transports, which one thread at a time may use.
class Group {
 public:
  /// An empty group, which tests false.
  Group() = default;

  /// Collective. Works on private duplicates of `comm`, and uses the GPU that is current.
  explicit Group(MPI_Comm comm, const GroupOptions& options = {});

  explicit operator bool() const { return state_ != nullptr; }

  int rank() const;
  int size() const;
  /// The rank among this group's ranks on the same node.
  int local_rank() const;
  /// A communicator of this group's ranks, in the same order, for the application's own use. It
  /// carries none of Riffle's traffic, and lasts as long as the group; do not free it.
  MPI_Comm comm() const;
  /// The GPU's ordinal, or -1.
  int device() const;
  /// The path that calls take: "shared-memory", "messages" or "shared-memory+messages"
  /// for the host; "nccl", "gpu-aware-mpi", "staged" or "none" for the device.
  std::string backend(Memory memory) const;
  /// This rank's last calls, one to a line.
  std::string recent_calls() const;
  /// The bytes of staging memory held, in all memory spaces.
  Index buffer_bytes() const;
  /// Frees the staging memory that no pending task, prepared call or route is using, and forgets
  /// the
  /// plans of earlier calls. Local. Shared memory that a peer has still to read is freed later.
  void release_buffers() const;

  /// Collective. Ranks of one color form a group, ordered by `key` and then by rank. A negative
  /// color gives an empty group. The result keeps this handle's modifiers.
  Group split(int color, int key = 0) const;

  /// Orders work on an execution space instance or native stream, and fences nothing else.
  [[nodiscard]] Group on(const Stream& stream) const;
  /// Operations return a pending `Task`. All ranks of a collective must make the same choice.
  [[nodiscard]] Group async() const;
  /// Undoes `async`.
  [[nodiscard]] Group blocking() const;
  /// How long a call may make no progress before it throws `Timeout`.
  [[nodiscard]] Group with_timeout(Seconds timeout) const;
  /// Ranks compare the whole call before any data moves, and all throw the same error.
  [[nodiscard]] Group checked() const;

  /// The instance that `on` chose.
  const Stream& stream() const { return stream_; }

 private:
  friend detail::Access;

  std::shared_ptr<detail::GroupState> state_;
  Stream stream_;
  Seconds timeout_{};
  /// For a derivative of an earlier call: what it tells its peers, and what it expects of them.
  std::array<std::uint64_t, 2> derivative_{};
  bool async_ = false;
  bool checked_ = false;
};

namespace detail {
/// The group for a call that blocks and has a result. Throws in the body of a `prepare`.
Group at_once(const Group& group, const char* name);
/// The same check, without the copy. False if the handle is `async()`.
bool blocks_at_once(const Group& group, const char* name);
}  // namespace detail

}  // namespace riffle
