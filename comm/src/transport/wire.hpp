#pragma once

#include <vector>

#include "comm/src/plan/plan.hpp"

namespace riffle::detail {

/// A window of a leg that travels as one message.
struct Message {
  const Leg* leg;
  Index offset;
  Index bytes;
  std::byte* data;  ///< In the tensor itself, or in staging.
  bool staged;
  bool packs;  ///< False if it reuses what was packed for an earlier peer.
};

/// One direction of a plan, as messages with somewhere to be.
class Wire {
 public:
  struct Options {
    bool sending;
    Index message_bytes;
    bool direct;   ///< Whether consecutive bytes of a tensor may travel from where they are.
    bool bounded;  ///< Whether only `window()` messages are under way at once, and share staging.
  };

  /// Cuts depend on the sizes of pieces alone, so they are the same at both ends.
  Wire(const Plan& plan, const std::vector<const Leg*>& legs, const Options& options, Pool& pool);

  std::size_t size() const { return messages_.size(); }
  const Message& operator[](std::size_t i) const { return messages_[i]; }
  std::size_t window() const { return window_; }

  /// Adds the copies that pack or unpack a message.
  void add_copies(std::size_t i, std::vector<Copy>& batch) const;

 private:
  void cut(const Leg& leg, const Options& options);
  void stage(const Options& options, Pool& pool);

  const Plan& plan_;
  bool sending_;
  std::vector<Message> messages_;
  std::size_t window_ = 0;
  Pool::Lease staging_;
};

}  // namespace riffle::detail
