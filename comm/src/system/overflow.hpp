#pragma once

#include <list>
#include <map>
#include <memory>
#include <vector>

#include "comm/src/system/letter.hpp"
#include "comm/src/system/mpi.hpp"
#include "core/src/containers.hpp"
#include "core/src/pool.hpp"

namespace riffle::detail {

/// Carries letters, and their parcels, for which shared memory has no room, as MPI messages. It
/// sends from buffers of its own, so a writer never has to wait for its reader.
class Overflow {
 public:
  /// All channels share one tag. MPI would otherwise search past the letters of the other channels
  /// for each one, and a long backlog would cost its square.
  struct Envelope {
    Letter letter;
    int channel = 0;
  };
  struct Received {
    Envelope envelope;
    Pool::Lease parcel;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  /// `node` must carry no other messages.
  Overflow(MPI_Comm node, int channels, Pool& pool);
  Overflow(const Overflow&) = delete;
  Overflow& operator=(const Overflow&) = delete;
  ~Overflow();

  /// A letter to fill in, for `send`.
  Letter& draft();
  /// `parcel` is null unless the letter's enclosure is `by_message`.
  void send(int channel, int reader, std::shared_ptr<const Pool::Lease> parcel);
  /// Frees the buffers of a few sends that have finished. False if there are no sends.
  bool poll() { return !sent_.empty() && (poll_sends(), true); }

  /// A letter with its whole parcel, or null. The writer has sent `diverted` letters this way.
  const Received* find(int channel, int writer, std::uint32_t number, std::uint64_t diverted) {
    Source& source = sources_[writer * channels_ + channel];
    return source.released == diverted ? nullptr : receive(channel, writer, number, diverted);
  }
  void release(int channel, int writer, std::uint32_t number);

 private:
  struct Sent {
    Envelope envelope;
    std::shared_ptr<const Pool::Lease> parcel;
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

  MPI_Comm node_;
  int channels_;
  Pool& pool_;
  std::list<Sent, Recycling<Sent>> sent_;
  std::size_t next_poll_ = 0;  ///< The number of waiting sends at which `send` polls them.
  std::vector<Source> sources_;
  std::vector<ReceivedPointer> arriving_;  ///< For each writer, its next letter.
};

}  // namespace riffle::detail
