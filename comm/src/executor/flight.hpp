#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "comm/src/agreement/agreement.hpp"
#include "comm/src/executor/call.hpp"
#include "comm/src/executor/pacer.hpp"
#include "comm/src/transport/transfer.hpp"

namespace riffle::detail {

/// A call under way: its agreements and transfers, and all that they may touch.
/// Whatever goes wrong in here fails the group.
class Flight : public std::enable_shared_from_this<Flight> {
 public:
  Flight(const Group& group, Operation operation) : call(group, operation) {}

  /// Posts the signature and starts the transfers. Under `async`, returns with all messages posted.
  void start();
  void wait();
  /// As `advance_without_waiting`, and also times out.
  bool test();
  bool advance_without_waiting();
  /// Orders a stream after the call and leaves the rest to the group, if the transport can.
  bool hand_over(const Stream& stream);
  /// For a group that is busy with another call. False while there is more to learn.
  bool poll_in_passing();
  /// Withdraws what MPI lets it, and keeps the rest alive for good.
  static void abandon(std::shared_ptr<Flight> flight) noexcept;

  std::string context() const;

  // For checked mode.
  /// Gives a collective its place in the group's sequence, once.
  void count();
  template <class Kind, class... Arguments>
  Kind& begin(Arguments&&... arguments) {
    auto agreement = std::make_unique<Kind>(std::forward<Arguments>(arguments)...);
    Kind& result = *agreement;
    preliminaries_.push_back(std::move(agreement));
    return result;
  }
  void wait_for(Agreement& agreement);
  void agreed_already() { agreed_ = true; }
  [[noreturn]] void fail_with(const std::string& difference);

  Call call;

 private:
  template <class Body>
  auto guarded(const Body& body);
  template <class Done>
  void poll_until(const Done& done);
  /// Fails the group with the exception being handled, and throws it with this call's context.
  [[noreturn]] void fail();
  void start_agreements();
  void start_transfers();
  void keep_tensors();
  bool check_verdict();
  Progress advance();
  void complete();
  void watch(Seconds waited);
  std::string waiting_for();

  Tensors kept_in_;
  Tensors kept_out_;
  std::optional<Context> context_;
  std::vector<std::unique_ptr<Agreement>> preliminaries_;
  Agreement* awaited_ = nullptr;
  std::unique_ptr<Agreement> in_group_;
  std::unique_ptr<PeerAgreement> with_peers_;
  /// Shared memory, and everything else.
  std::array<std::unique_ptr<Transfer>, 2> transfers_;
  /// An error in the data is most likely a symptom, so it waits for the verdict.
  std::exception_ptr data_error_;
  std::optional<std::uint64_t> ticket_;
  std::optional<Pacer::Clock::time_point> first_idle_test_;
  bool counted_ = false;
  bool agreed_ = false;
  bool announced_ = false;
  bool warned_ = false;
  bool handed_over_ = false;
  bool done_ = false;
};

}  // namespace riffle::detail
