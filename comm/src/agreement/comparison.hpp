#pragma once

#include <memory>
#include <string>
#include <vector>

#include "comm/src/agreement/channels/header_messages.hpp"
#include "comm/src/agreement/channels/queued_headers.hpp"
#include "comm/src/agreement/signature/explanation.hpp"
#include "comm/src/agreement/signature/identity.hpp"

namespace riffle::detail {

/// Compares a call with its participants, any number of times. It blocks only to explain a
/// difference.
///
/// Ranks on this node get entries, and others get messages. What `participants` points to must
/// outlive the comparison, except for its lists of ranks.
class Comparison {
 public:
  Comparison(Connections& connections, const Participants& participants);

  /// After this, a transport may post entries with data in them, or fill its piggybacks on
  /// messages. `post` then sends the rest. A reduction that carries data is its transport's to
  /// post. The invocation must last until the verdict is in.
  void begin(const Invocation& invocation);
  void post() {
    headers_.post_the_rest();
    if (messages_) messages_->post();
    if (reduction_ && !reduction_->carries_data()) reduction_->post();
  }
  QueuedHeaders& headers() { return headers_; }
  HeaderMessages& messages();
  /// For participants that are reached by one.
  UniformReduction& reduction() { return *reduction_; }
  /// For a prepared call, once its transports have made their piggybacks.
  void make_persistent() {
    if (messages_) messages_->make_persistent();
  }

  /// Done once the verdict is in.
  Progress listen();
  bool is_decided() const { return decided_; }
  const Verdict& verdict() const { return verdict_; }
  /// After the verdict: what the ranks differ in, with both values. It may have to ask them, and
  /// then waits for up to a second. `tensors`, which may be null, supplies labels.
  std::string explain(const Tensors* tensors) const;
  /// After the verdict: throws if a rank made the call, but had given up on it by then.
  void require_no_quitter() const {
    if (quitter_ >= 0) report_quitter();
  }
  /// What the only rank that a point-to-point call hears from has reported, once it has been heard.
  TensorOrders senders_orders() const { return {static_cast<std::uint16_t>(heard_.remark)}; }

  /// Whether all that this rank said is on its way, so that it may begin again or be destroyed.
  bool delivered() { return headers_.delivered() && (!messages_ || messages_->delivered()); }
  /// Lets go of the data in the entries.
  void end() { headers_.release(); }

  /// Adds the ranks that it is waiting to hear from.
  void add_absent(std::vector<int>& ranks) const;
  /// Adds those that have yet to take what this rank said.
  void add_undelivered(std::vector<int>& ranks) const {
    if (messages_) messages_->add_undelivered(ranks);
  }
  /// For a point-to-point call that has waited for a while.
  void inquire() {
    if (messages_) messages_->inquire();
  }
  /// With `withdraw`, ranks that have yet to decide learn that this one has given up.
  void cancel(bool withdraw) noexcept;

 private:
  void tell(int rank, const Signature& signature);
  void hear(int rank, const Signature& expected);
  Progress listen_to_reduction();
  Account account_of(const Party& party) const;
  [[noreturn]] void report_quitter() const;

  Connections& connections_;
  Channel channel_;
  bool with_facts_;
  const Signature* common_;
  RecycledVector<Signature> in_pairs_;  ///< Empty, or one for each peer.
  QueuedHeaders headers_;
  std::unique_ptr<HeaderMessages> messages_;
  std::unique_ptr<UniformReduction> reduction_;
  std::uint64_t sequence_ = 0;
  Verdict verdict_;
  bool decided_ = false;
  int quitter_ = -1;
  Header heard_{};
};

}  // namespace riffle::detail
