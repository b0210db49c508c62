#pragma once

#include <list>
#include <map>
#include <memory>
#include <vector>

#include "comm/src/node/queue_entry.hpp"
#include "comm/src/system/mpi.hpp"
#include "core/src/containers.hpp"
#include "core/src/pool.hpp"

namespace riffle::detail {

/// Carries entries, and their payloads, for which shared memory has no room, as MPI messages. It
/// sends from buffers of its own, so a writer never has to wait for its reader.
class Overflow {
 public:
  static constexpr int tags = 2;

  /// All channels share one tag. MPI would otherwise search past the entries of the other channels
  /// for each one, and a long backlog would cost its square.
  struct Envelope {
    QueueEntry entry;
    int channel = 0;
  };
  struct Received {
    Envelope envelope;
    Pool::Lease payload;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  /// It takes the first two tags of `comm`, in which the node has those members.
  Overflow(MPI_Comm comm, Span<int> members, int channels, Pool& pool);
  Overflow(const Overflow&) = delete;
  Overflow& operator=(const Overflow&) = delete;
  ~Overflow();

  /// An entry to fill in, for `send`.
  QueueEntry& draft();
  /// `payload` is null unless the entry's payload is `by_message`.
  void send(int channel, int reader, std::shared_ptr<const Pool::Lease> payload);
  /// Frees the buffers of a few sends that have finished. False if there are no sends.
  bool poll() { return !sent_.empty() && (poll_sends(), true); }

  /// An entry with its whole payload, or null. The writer has sent `diverted` entries this way.
  const Received* find(int channel, int writer, std::uint32_t number, std::uint64_t diverted) {
    Source& source = sources_[writer * channels_ + channel];
    return source.released == diverted ? nullptr : receive(channel, writer, number, diverted);
  }
  void release(int channel, int writer, std::uint32_t number);

 private:
  struct Sent {
    Envelope envelope;
    std::shared_ptr<const Pool::Lease> payload;
    std::array<MPI_Request, 2> requests{MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  };
  using ReceivedPointer = std::shared_ptr<Received>;
  struct Source {
    std::uint64_t opened = 0;
    std::uint64_t released = 0;
    std::map<std::uint32_t, ReceivedPointer, std::less<>,
             Recycling<std::pair<const std::uint32_t, ReceivedPointer>>>
        by_number;
  };

  void poll_sends();
  const Received* receive(int channel, int writer, std::uint32_t number, std::uint64_t diverted);

  MPI_Comm comm_;
  Span<int> members_;
  int channels_;
  Pool& pool_;
  std::list<Sent, Recycling<Sent>> sent_;
  std::size_t next_poll_ = 0;  ///< The number of waiting sends at which `send` polls them.
  std::vector<Source> sources_;
  std::vector<ReceivedPointer> arriving_;  ///< For each writer, its next entry.
};

}  // namespace riffle::detail
