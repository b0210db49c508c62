#pragma once

#include <memory>
#include <string>
#include <vector>

#include "comm/src/agreement/explanation.hpp"
#include "comm/src/agreement/extremes.hpp"
#include "comm/src/agreement/identity.hpp"
#include "comm/src/agreement/queued_headers.hpp"
#include "comm/src/agreement/signature_messages.hpp"

namespace riffle::detail {

/// Compares a call with its audience, any number of times. Nothing in it ever blocks.
///
/// Ranks on this node get entries. Others get a message each, except that a large group compares
/// what it has in common by a reduction. What the audience points to must outlive the comparison.
class Comparison {
 public:
  Comparison(Connections& connections, const Audience& audience);

  /// After this, a transport may post entries with data in them, or fill its piggybacks on
  /// messages. `post` then sends the rest.
  void begin(Occasion occasion);
  void post() {
    headers_.post_the_rest();
    if (messages_) messages_->post();
  }
  QueuedHeaders& headers() { return headers_; }
  SignatureMessages& messages();
  /// For a prepared call, once its transports have made their piggybacks.
  void make_persistent() {
    if (messages_) messages_->make_persistent();
  }

  /// Done once the verdict is in.
  Progress listen();
  const Verdict& verdict() const { return verdict_; }
  /// After the verdict: throws if a rank made the call, but had given up on it by then.
  void require_no_quitter() const {
    if (quitter_ >= 0) report_quitter();
  }
  /// The header of the only rank that a point-to-point call hears from, once it has been heard.
  const Header& heard() const { return heard_; }
  Account account_of(const Party& party) const;

  /// Whether all that this rank said is on its way, so that it may begin again or be destroyed.
  bool delivered() { return headers_.delivered() && (!messages_ || messages_->delivered()); }
  /// Lets go of the data in the entries.
  void end() { headers_.release(); }

  /// Adds the ranks that are known, or thought, not to have made the call.
  void add_absent(std::vector<int>& ranks);
  /// Adds those that have yet to take what this rank said.
  void add_undelivered(std::vector<int>& ranks) const {
    if (messages_) messages_->add_undelivered(ranks);
  }
  /// For when a peer is late.
  void remind() {
    if (messages_) messages_->remind();
  }
  /// For when a wait has grown long.
  void overdue();
  /// With `withdraw`, ranks that have yet to decide learn that this one has given up.
  void cancel(bool withdraw) noexcept;

 private:
  void tell(int rank, const Signature& signature);
  void hear(int rank, const Signature& expected);
  [[noreturn]] void report_quitter() const;

  Connections& connections_;
  Channel channel_;
  const Signature* common_;
  QueuedHeaders headers_;
  std::unique_ptr<SignatureMessages> messages_;
  std::unique_ptr<Extremes> extremes_;
  Occasion occasion_;
  Verdict verdict_;
  bool decided_ = false;
  int quitter_ = -1;
  Header heard_{};
};

}  // namespace riffle::detail
