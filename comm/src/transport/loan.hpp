#pragma once

#include <array>
#include <atomic>

#include "comm/src/transport/peer_memory.hpp"
#include "comm/src/transport/transfer.hpp"

namespace riffle::detail {

/// What a slot of the ring holds in place of data: where a leg lies in its sender's own memory.
/// The receiver copies it from there, and whatever it could not then follows in chunks.
class Loan {
 public:
  /// Makes one in a slot. Null if the leg's runs are too many or too short to be worth it.
  static Loan* offer(std::byte* slot, const Plan& plan, const Leg& leg);

  /// At the receiver: copies the leg to its place, and returns `taken()`.
  Index take(const Context& context, const Leg& leg, std::byte* spare);
  /// How much of the leg has been copied, once the slot is back.
  Index taken() const { return taken_; }

  /// For a sender that has failed, and whose memory is its owner's to change again.
  void withdraw() { withdrawn_.store(true); }

 private:
  struct Run {
    Index offset;  ///< In the leg.
    Index bytes;
    std::byte* address;
  };

  /// The kernel takes no more in one call.
  static constexpr int most_runs = 1024;

  void list_runs(Index offset, Index bytes, std::vector<iovec>& list) const;

  std::atomic<bool> withdrawn_{false};
  int count_ = 0;
  Index taken_ = 0;
  std::array<Run, most_runs> runs_;
};

static_assert(sizeof(Loan) <= Ring::slot_bytes);

}  // namespace riffle::detail
