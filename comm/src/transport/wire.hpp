#pragma once

#include <functional>

#include "comm/src/plan/plan.hpp"
#include "comm/src/transport/jobs.hpp"

namespace riffle::detail {

/// A window of a leg that travels as one message.
struct Message {
  const Leg* leg;
  Index offset;
  Index bytes;
  Address data;  ///< In the tensor itself, or in staging.
  bool staged;
  bool packs;              ///< False if it reuses what was packed for an earlier peer.
  bool is_joined = false;  ///< Whether it has several pieces, and so is staged at both ends.
};

/// One direction of some of a plan's legs, as messages with somewhere to be.
class Wire {
 public:
  struct Options {
    bool sending;
    Index message_bytes;
    bool direct;   ///< Whether consecutive bytes of a tensor may travel from where they are.
    bool bounded;  ///< Whether only `window()` messages are under way at once, and share staging.
    Index alignment = 1;         ///< Of the bytes that travel from where they are.
    bool joins_large = false;    ///< Whether a small piece may share a large one's message.
    Index least_direct_leg = 0;  ///< Shorter legs are staged.
  };

  /// Consecutive messages that one job packs or unpacks.
  struct Batch {
    std::size_t end;
    int job;
  };

  /// Cuts depend on the sizes of pieces alone, so they are the same at both ends. If the wire is
  /// neither direct nor bounded, each leg lies whole in staging, from its first message on.
  Wire(const Plan& plan, const Legs& legs, const Options& options, Pool& pool);

  /// Adds the copies of all messages to the job that is open.
  void add_copies(Jobs& jobs) const { add_copies(0, size(), jobs); }
  /// Makes them jobs of their own, each of at least that many staged bytes. The first also has
  /// whatever was open.
  void add_batches(Index batch_bytes, Jobs& jobs);
  /// Likewise for a wire whose legs lie whole, with a job for each leg. If not `unpacks`, the jobs
  /// are empty.
  void add_whole_legs(bool unpacks, Jobs& jobs);

  /// Whether any message travels from, or to, a tensor itself.
  bool touches_tensors() const {
    return !std::all_of(messages_.begin(), messages_.end(), std::mem_fn(&Message::staged));
  }
  std::size_t size() const { return messages_.size(); }
  const Message& operator[](std::size_t i) const { return messages_[i]; }
  std::size_t window() const { return window_; }
  Span<Batch> batches() const { return batches_; }

 private:
  void cut(const Leg& leg, const Options& options);
  void stage(const Options& options, Pool& pool);
  void add_copies(std::size_t begin, std::size_t end, Jobs& jobs) const;
  void add_window(const Leg& leg, Index offset, Index bytes, std::byte* staging, Jobs& jobs) const;

  const Plan& plan_;
  bool sending_;
  SmallVector<Message, 2> messages_;
  SmallVector<Batch, 2> batches_;
  std::size_t window_ = 0;
  Pool::Lease staging_;
};

}  // namespace riffle::detail
