#pragma once

#include <atomic>

#include "comm/src/transport/shared_memory/peer_memory.hpp"
#include "comm/src/transport/work.hpp"

namespace riffle::detail {

/// What a buffer of the ring, or a parcel, holds in place of data: where a leg lies in its sender's
/// own memory. The receiver copies it from there, and whatever it could not then follows in chunks.
/// The list of runs lies behind the object.
class Loan {
 public:
  /// The size of the loan of a leg that has one reader; 0 if packing the leg is the faster way.
  static Index bytes_for(const Plan& plan, const Leg& leg);
  /// Whether the kernel would let a peer read a leg that can be lent, judging by the ends of its
  /// pieces. It refuses memory that a driver has mapped, for one.
  static bool is_readable(const Plan& plan, const Leg& leg, PeerMemory& memory);
  /// Makes one in that many bytes.
  static Loan* offer(std::byte* buffer, const Plan& plan, const Leg& leg);

  /// At the receiver: copies the leg from `begin` on to its place, and returns `taken()`.
  Index take(const Work& work, const Leg& leg, Index begin, PeerMemory& memory, int sender);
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
