#pragma once

#include <vector>

#include "comm/src/agreement/channels/connections.hpp"
#include "comm/src/agreement/signature/verdict.hpp"
#include "comm/src/system/backoff.hpp"
#include "core/src/pool.hpp"

namespace riffle::detail {

/// One call's headers to and from single ranks, as MPI messages. Data may ride along.
///
/// Short messages share a tag, so that those of calls that differ meet, and show the difference. A
/// long one would overrun another call's receive. So it has a tag of its
/// call's own, and a difference there shows when a rank asks why its peer is late.
class HeaderMessages : public RecycledObject {
 public:
  /// The longest piggyback that a short message has room for.
  static constexpr Index most_in_short = (Index{16} << 10) - 544;
  /// The longest that a leg should be to go that way.
  static Index short_piggyback();

  /// `with_facts` sends each signature's facts behind the data.
  HeaderMessages(Connections& connections, Channel channel, bool with_facts)
      : connections_(connections), channel_(channel), with_facts_(with_facts) {}
  HeaderMessages(const HeaderMessages&) = delete;
  HeaderMessages& operator=(const HeaderMessages&) = delete;
  ~HeaderMessages();

  // Peers are added once, by ascending rank, and are known by their place in that order.
  void tell(int rank, const Signature& signature) { out_.emplace_back(rank, &signature); }
  void hear(int rank, const Signature& expected) { in_.emplace_back(rank, &expected); }

  /// Room for that much in the message to a rank, to fill before `post`. A long one needs `pool`,
  /// and comes before any `begin`. A short one may have another length in each run.
  std::byte* make_piggyback(int rank, Index bytes, Pool& pool);
  /// The other end of that, before any `begin`. Returns the rank's place, for `accepted`.
  std::size_t expect(int rank, Index bytes, Pool& pool);
  /// Makes MPI's requests once, for all the runs of a prepared call whose lengths are fixed.
  void make_persistent();
  /// Before that: a sender is then never more than a few runs ahead of its receivers.
  void keep_in_step() { in_step_ = true; }

  void begin(const Invocation& invocation);
  void post();
  Progress listen(Verdict& verdict);
  /// A writer's piggyback. Empty until its message has come, and has agreed.
  std::optional<Span<std::byte>> accepted(std::size_t writer) const;
  bool delivered();
  void add_absent(std::vector<int>& ranks) const;
  /// Adds those that have yet to take this rank's message.
  void add_undelivered(std::vector<int>& ranks) const;
  /// For a point-to-point call that has waited for a while: states its long messages to their
  /// receivers, and from now on looks for what its senders state.
  void inquire();
  void cancel() noexcept;

  /// What the first rank that it hears from said.
  const Header* first_heard() const { return in_.empty() ? nullptr : &in_[0].message->header; }

 private:
  /// How a message starts. The data follows, and then perhaps a signature.
  struct Envelope {
    std::byte* data() { return reinterpret_cast<std::byte*>(this + 1); }
    std::byte* facts() { return data() + round_up(data_bytes, 8); }

    Header header;
    std::uint32_t data_bytes;
    bool has_facts;
  };
  /// This rank's end of the message to, or from, one peer.
  struct End {
    int rank;
    const Signature* own;  ///< What this rank tells, or expects.
    Envelope* message = nullptr;
    Index room = 0;
    int bytes = 0;  ///< Of a message that leaves.
    bool is_long = false;
    bool is_active = false;
    bool is_accepted = false;
    std::uint32_t number = 0;  ///< Among the point-to-point messages between the two ranks.
    MPI_Request request = MPI_REQUEST_NULL;
    /// In step, a send has a standard request and a synchronous one. This is the one not in use.
    MPI_Request other_request = MPI_REQUEST_NULL;
    bool is_synchronous = false;
    std::uint32_t runs = 0;
  };

  void make_room(End& end, Index bytes, Pool* pool);
  void make_message(End& out, Index piggyback, Pool* pool);
  void make_the_rest();
  int tag_of(const End& end) const;
  void post(End& out);

  Connections& connections_;
  Channel channel_;
  bool with_facts_;
  const Invocation* invocation_ = nullptr;
  SmallVector<End, 4> out_;
  SmallVector<End, 4> in_;
  RecycledVector<Pool::Lease> long_messages_;
  bool is_persistent_ = false;
  bool in_step_ = false;
  bool has_inquired_ = false;
};

}  // namespace riffle::detail
