#pragma once

#include <vector>

#include "comm/src/agreement/connections.hpp"
#include "comm/src/agreement/verdict.hpp"
#include "comm/src/system/backoff.hpp"
#include "core/src/pool.hpp"

namespace riffle::detail {

/// One call's signatures to and from single ranks, as MPI messages. Data may ride along.
///
/// Short messages share a tag, so that those of calls that differ meet, and show the difference. A
/// long one would overrun another call's receive. So only a prepared call has those, under a tag of
/// its own, and a rank that has waited long sends their signatures once more on their own.
class SignatureMessages : public RecycledObject {
 public:
  /// The longest piggyback of a short message.
  static Index short_piggyback();

  SignatureMessages(Connections& connections, Channel channel)
      : connections_(connections), channel_(channel) {}
  SignatureMessages(const SignatureMessages&) = delete;
  SignatureMessages& operator=(const SignatureMessages&) = delete;
  ~SignatureMessages();

  // Peers are added once, by ascending rank, and are known by their place in that order.
  void tell(int rank, const Signature& signature) { out_.emplace_back(rank, &signature); }
  void hear(int rank, const Signature& expected) { in_.emplace_back(rank, &expected); }

  // These three come before any `begin`.
  /// Room for that much in each message to a rank, to fill before `post`.
  std::byte* make_piggyback(int rank, Index bytes, Pool& pool);
  /// The other end of that. Returns the rank's place, for `accepted`.
  std::size_t expect(int rank, Index bytes, Pool& pool);
  /// Makes MPI's requests once, for all the runs of a prepared call.
  void make_persistent();
  /// Before that: a sender is then never more than a few runs ahead of its receivers.
  void keep_in_step() { in_step_ = true; }

  void begin(Occasion occasion);
  void post();
  Progress listen(Verdict& verdict);
  /// A writer's piggyback. Empty until its message has come, and has agreed.
  std::optional<Span<std::byte>> accepted(std::size_t writer) const;
  bool delivered();
  void add_absent(std::vector<int>& ranks) const;
  /// Adds those that have yet to take this rank's message.
  void add_undelivered(std::vector<int>& ranks) const;
  /// For when a peer is late.
  void remind();
  void cancel() noexcept;

  /// What the first rank that it hears from said.
  const Header* first_heard() const { return in_.empty() ? nullptr : &in_[0].message->header; }

 private:
  /// This rank's end of the message to, or from, one peer.
  struct End {
    int rank;
    const Signature* own;          ///< What this rank tells, or expects.
    Signature* message = nullptr;  ///< With any piggybacked leg behind its last fact.
    Index room = 0;
    int bytes = 0;  ///< Of the whole message. One that arrives has none until it has agreed.
    bool is_long = false;
    bool is_active = false;
    std::uint32_t number = 0;  ///< Among the messages between the two ranks.
    MPI_Request request = MPI_REQUEST_NULL;
    /// In step, a send has a standard request and a synchronous one. This is the one not in use.
    MPI_Request other_request = MPI_REQUEST_NULL;
    bool is_synchronous = false;
    std::uint32_t runs = 0;
  };

  void make_room(End& end, Index piggyback, Pool* pool);
  void make_message(End& out, Index piggyback, Pool* pool);
  void make_the_rest();
  int tag_of(const End& end) const;

  Connections& connections_;
  Channel channel_;
  SmallVector<End, 4> out_;
  SmallVector<End, 4> in_;
  RecycledVector<Pool::Lease> long_messages_;
  bool is_persistent_ = false;
  bool in_step_ = false;
  bool has_reminded_ = false;
};

}  // namespace riffle::detail
