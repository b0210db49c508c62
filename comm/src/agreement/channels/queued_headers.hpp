#pragma once

#include <vector>

#include "comm/src/agreement/channels/connections.hpp"
#include "comm/src/agreement/signature/verdict.hpp"
#include "comm/src/system/backoff.hpp"

namespace riffle::detail {

/// One call's entries to and from the ranks on its node. A transport may put data in them.
class QueuedHeaders {
 public:
  QueuedHeaders(const Connections& connections, Channel channel)
      : connections_(connections), channel_(channel) {}

  // Peers are added once, by ascending rank, and are known by their place in that order.
  void tell(int rank, const Signature& signature) {
    out_.emplace_back(&signature, rank, connections_.nodes.local_rank_of[rank]);
  }
  void hear(int rank, const Signature& expected) {
    in_.emplace_back(&expected, rank, connections_.nodes.local_rank_of[rank]);
  }
  /// Tells and hears all other ranks, in a group that is one node.
  void compare_with_node(const Signature& common) {
    for (int rank = 0; rank < connections_.nodes.size; ++rank) {
      if (rank == connections_.nodes.rank) continue;
      tell(rank, common);
      hear(rank, common);
    }
  }
  std::size_t reader(int rank) const { return place_of(out_, rank); }
  std::size_t writer(int rank) const { return place_of(in_, rank); }
  /// An entry then counts as delivered only when its reader has made the call.
  void keep_in_step() { in_step_ = true; }

  void begin(const Invocation& invocation);

  bool has_room(std::size_t reader) const {
    return connections_.queues->queue_to(channel_, out_[reader].local_rank).has_room();
  }
  /// See `Queues::post`.
  void post(std::size_t reader, const Payload& payload, Index ready);
  /// Says how much more of a stored payload has been packed.
  void update(std::size_t reader, Index ready) const {
    out_[reader].entry->location().ready.store(ready, std::memory_order_release);
  }
  /// Posts the entries that carry no data.
  void post_the_rest();

  /// Gives the entries that have come to the verdict. Done when all have.
  Progress listen(Verdict& verdict);
  /// Empty until a writer's entry has come, and has agreed.
  const Arrival& accepted(std::size_t writer) const { return in_[writer].accepted; }
  /// Once all have come, and before any is released: the header of the first, if there is one.
  Header first_heard() const { return in_.empty() ? Header{} : in_[0].heard.entry->header; }
  /// Likewise: a rank that has given up on the call since it wrote, or -1.
  int quitter() const;
  /// Releases the entries that have come, with their payloads.
  void release();
  bool has_payloads() const { return has_payloads_; }

  bool delivered();
  void add_absent(std::vector<int>& ranks) const;
  /// Tells the readers that have yet to decide that this rank has given up.
  void withdraw() noexcept;

 private:
  struct Out {
    const Signature* signature;
    int rank;
    int local_rank;
    std::uint64_t number = 0;  ///< 0 until it is posted.
    QueueEntry* entry = nullptr;
    bool awaits_reader = false;
  };
  struct In {
    const Signature* expected;
    int rank;
    int local_rank;
    std::uint64_t number = 0;  ///< 0 once it is released.
    Arrival heard{};
    Arrival accepted{};
  };

  const Connections& connections_;
  Channel channel_;
  bool in_step_ = false;
  bool has_payloads_ = false;
  const Invocation* invocation_ = nullptr;
  SmallVector<Out, 4> out_;
  SmallVector<In, 4> in_;
  std::size_t unheard_ = 0;
  std::size_t undelivered_ = 0;
};

}  // namespace riffle::detail
