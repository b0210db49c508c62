#pragma once

#include "comm/src/agreement/comparison.hpp"
#include "comm/src/plan/addresses.hpp"
#include "comm/src/runtime/group/group_state.hpp"
#include "comm/src/schedule/schedule.hpp"
#include "comm/src/stages/relay.hpp"

namespace riffle::detail {

/// Moves the data of one schedule, which is a call's or a stage's, by polling a transfer for each
/// carrier in use. It serves shared memory and MPI, and so also device data that goes through MPI.
class HostPass {
 public:
  /// `device` is null for host data, and `relay` unless the path hands legs on. The rest must
  /// outlive this.
  HostPass(GroupState& group, const Schedule& schedule, Comparison& comparison,
           const Stream& stream, std::unique_ptr<DeviceWork> device = nullptr,
           Relay* relay = nullptr);

  /// After the comparison has begun, and before it posts.
  void begin(const CallHeaders& call_headers, bool async);
  /// Posts the messages of its long legs, as far as they have room, so that they leave before the
  /// short ones that go with the headers.
  void send_long_legs();
  /// Done once peers need no more calls from this rank.
  Progress send_off();
  /// Done once the ranks have agreed, and all data has arrived.
  Progress move(bool agreed);
  /// After that: does all that the plan does with what has arrived.
  void finish();
  bool has_finished() const { return work_.finished(); }

  const HostEngine& engine() const { return work_.host; }
  /// Those beside its plan's.
  void visit_addresses(const AddressVisitor& visitor) { work_.visit_addresses(visitor.address); }
  void add_awaited(std::vector<int>& ranks) const;
  void cancel() noexcept;

 private:
  void add(std::unique_ptr<Transfer> transfer) {
    transfers_.at(transfer_count_) = std::move(transfer);
    ++transfer_count_;
  }
  Span<std::unique_ptr<Transfer>> transfers() const { return {transfers_.data(), transfer_count_}; }
  void require_senders_stayed() const;

  GroupState& group_;
  const Schedule& schedule_;
  Work work_;
  std::array<std::unique_ptr<Transfer>, 5> transfers_;  ///< At most one for each `Carrier`.
  std::size_t transfer_count_ = 0;
  Transfer* messages_ = nullptr;
  bool must_pack_first_ = false;
};

}  // namespace riffle::detail
