#pragma once

#include <vector>

#include "comm/src/agreement/links.hpp"
#include "comm/src/agreement/verdict.hpp"
#include "comm/src/system/pacer.hpp"

namespace riffle::detail {

/// One call's letters to and from the ranks on its node. A transport may put data in them.
class Letters {
 public:
  Letters(const Links& links, Channel channel) : links_(links), channel_(channel) {}

  // Peers are added once, by ascending rank, and are known by their place in that order.
  void tell(int rank, const Signature& signature) {
    out_.emplace_back(&signature, rank, links_.nodes.local_rank_of[rank]);
  }
  void hear(int rank, const Signature& expected) {
    in_.emplace_back(&expected, rank, links_.nodes.local_rank_of[rank]);
  }
  /// Tells and hears all other ranks, in a group that is one node.
  void compare_with_node(const Signature& common) {
    for (int rank = 0; rank < links_.nodes.size; ++rank) {
      if (rank == links_.nodes.rank) continue;
      tell(rank, common);
      hear(rank, common);
    }
  }
  std::size_t reader(int rank) const { return place_of(out_, rank); }
  std::size_t writer(int rank) const { return place_of(in_, rank); }
  int local_rank_of_writer(std::size_t writer) const { return in_[writer].local_rank; }
  /// A letter then counts as delivered only when its reader has made the call.
  void keep_in_step() { in_step_ = true; }

  void begin(Occasion occasion);

  bool has_room(std::size_t reader) const {
    return links_.mailbox->outbox(channel_, out_[reader].local_rank).has_room();
  }
  /// See `Mailbox::post`.
  void post(std::size_t reader, const Parcel& parcel, Index ready);
  /// Says how much more of a stored parcel has been packed.
  void update(std::size_t reader, Index ready) const {
    out_[reader].letter->slip().ready.store(ready, std::memory_order_release);
  }
  /// That of a stored parcel. Null once its reader has released it, since the letter's cell and the
  /// parcel's space may then be another call's.
  Offer* offer_to(std::size_t reader) const {
    const Out& out = out_[reader];
    const bool is_over = links_.mailbox->outbox(channel_, out.local_rank).is_released(out.number);
    return is_over ? nullptr : &out.letter->slip().offer;
  }
  /// Posts the letters that carry no data.
  void post_the_rest();

  /// Gives the letters that have come to the verdict. Done when all have.
  Progress listen(Verdict& verdict);
  /// Empty until a writer's letter has come, and has agreed.
  const Arrival& accepted(std::size_t writer) const { return in_[writer].accepted; }
  /// Once all have come, and before any is released: the header of the first, if there is one.
  Header first_heard() const { return in_.empty() ? Header{} : in_[0].heard.letter->header; }
  /// Likewise: a rank that has given up on the call since it wrote, or -1.
  int quitter() const;
  /// Releases the letters that have come, with their parcels.
  void release();
  bool has_parcels() const { return has_parcels_; }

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
    Letter* letter = nullptr;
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

  const Links& links_;
  Channel channel_;
  bool in_step_ = false;
  bool has_parcels_ = false;
  Occasion occasion_;
  SmallVector<Out, 4> out_;
  SmallVector<In, 4> in_;
  std::size_t unheard_ = 0;
  std::size_t undelivered_ = 0;
};

}  // namespace riffle::detail
