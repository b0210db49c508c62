#pragma once

#include <atomic>

#include "comm/src/transport/shared_memory/peer_memory.hpp"
#include "comm/src/transport/work.hpp"

namespace riffle::detail {

/// What a buffer of the ring holds in place of data: where a leg lies in its sender's own memory.
/// The receiver copies it from there, and whatever it could not then follows in chunks. The list of
/// runs lies behind the object.
class DirectRead {
 public:
  /// Whether the leg's runs are long enough to be worth the kernel's cost for each.
  static bool has_long_runs(const Plan& plan, const Leg& leg);
  /// Makes one for such a leg.
  static DirectRead* describe(std::byte* buffer, const Plan& plan, const Leg& leg);

  /// At the receiver: copies the leg to its place, and returns `taken()`.
  Index take(const Work& work, const Leg& leg, PeerMemory& memory, int sender);
  /// How much of the leg has been copied, once the receiver has done.
  Index taken() const { return taken_; }

  /// For a sender that has failed, and whose memory is its owner's to change again.
  /// The fence keeps those changes from being seen before this is.
  void withdraw() {
    withdrawn_.store(true);
    std::atomic_thread_fence(std::memory_order_seq_cst);
  }

 private:
  struct Run {
    Index offset;  ///< In the leg.
    Index bytes;
    std::byte* address;
  };

  template <class Visitor>
  static bool for_each_run(const Plan& plan, const Leg& leg, const Visitor& visit);
  Run* runs() { return reinterpret_cast<Run*>(this + 1); }
  void list_runs(Index offset, Index bytes, std::vector<iovec>& list);
  bool take_piece(const Work& work, const Piece& piece, PeerMemory& memory, int sender);

  std::atomic<bool> withdrawn_{false};
  int count_ = 0;
  Index taken_ = 0;
};

}  // namespace riffle::detail
