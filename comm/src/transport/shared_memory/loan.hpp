#pragma once

#include <array>
#include <atomic>

#include "comm/src/transport/shared_memory/peer_memory.hpp"
#include "comm/src/transport/work.hpp"

namespace riffle::detail {

/// What a buffer of the ring holds in place of data: where a leg lies in its sender's own memory.
/// The receiver copies it from there, and whatever it could not then follows in chunks.
class Loan {
 public:
  /// Makes one in a buffer. Null if the leg's runs are too many or too short to be worth it.
  static Loan* offer(std::byte* buffer, const Plan& plan, const Leg& leg);

  /// At the receiver: copies the leg to its place, and returns `taken()`.
  Index take(const Work& work, const Leg& leg, PeerMemory& memory, int sender, std::byte* spare);
  /// How much of the leg has been copied, once the buffer is back.
  Index taken() const { return taken_; }

  /// For a sender that has failed, and whose memory is its owner's to change again.
  void withdraw() { withdrawn_.store(true); }

 private:
  struct Run {
    Index offset;  ///< In the leg.
    Index bytes;
    std::byte* address;
  };

  static constexpr int most_runs = PeerMemory::most_runs;

  void list_runs(Index offset, Index bytes, std::vector<iovec>& list) const;

  std::atomic<bool> withdrawn_{false};
  int count_ = 0;
  Index taken_ = 0;
  std::array<Run, most_runs> runs_;
};

static_assert(sizeof(Loan) <= Ring::buffer_bytes);

}  // namespace riffle::detail
