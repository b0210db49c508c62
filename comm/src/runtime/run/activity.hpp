#pragma once

#include <memory>
#include <string>
#include <vector>

#include "comm/src/runtime/call/call.hpp"
#include "comm/src/runtime/group/group_state.hpp"
#include "comm/src/runtime/run/activity_pointer.hpp"
#include "core/src/gpu/device_guard.hpp"

namespace riffle::detail {

/// Something that a call does together with other ranks. This is where it waits, times out and
/// fails. Whatever goes wrong in it fails the group, and the activity is then kept for good, since
/// MPI may still touch its memory and its tensors.
class Activity : public RecycledObject {
 public:
  template <class Kind>
  using Pointer = ActivityPointer<Kind>;

  template <class Kind>
  static std::shared_ptr<Kind> share(Pointer<Kind> activity) {
    return {activity.release(), DisposeOfActivity(), Recycling<Kind>()};
  }

  explicit Activity(std::shared_ptr<Call> call) : group_(call->group), call_(std::move(call)) {}
  Activity(const Activity&) = delete;
  Activity& operator=(const Activity&) = delete;
  virtual ~Activity() = default;

  const Call& call() const { return *call_; }
  const std::shared_ptr<Call>& shared_call() const { return call_; }
  /// With `withdraw`, ranks that have yet to agree to the call learn that this one has given up.
  void abandon(bool withdraw) noexcept;
  bool is_abandoned() const { return is_abandoned_; }

  /// Runs `body` on the group's device, and fails the group if it throws.
  template <class Body>
  auto guarded(const Body& body) {
    if (group_.failure) group_.failure.rethrow();
    try {
      const DeviceGuard guard(group_.device.ordinal);
      return body();
    } catch (...) {
      fail();
    }
  }

  /// Polls `is_done`, likewise, and times out.
  template <class Condition>
  void wait_until(const Condition& is_done) {
    guarded([&] { poll_until([&] { return is_done() ? Progress::done : Progress::idle; }); });
  }

 protected:
  /// Polls `step` until it is done. Meanwhile it keeps MPI and the group's other calls moving.
  template <class Step>
  void poll_until(const Step& step) {
    for (Backoff backoff;;) {
      const Progress progress = step();
      if (progress == Progress::done) return;
      if (progress == Progress::moved) {
        backoff.progressed();
      } else if (backoff.idle()) {
        watch(backoff.waited());

        group_.poll();
      }
    }
  }

  /// Its `sequence` is 0 for a point-to-point call.
  void begin_as(const Invocation& invocation) {
    invocation_ = invocation;
    is_overdue_ = has_warned_ = false;
  }
  /// Keeps the call for peers that ask later what it was.
  void note_for_inquiries() {
    if (sequence() == 0) return;
    first_protocol_ =
        group_.connections.inquiries.note(call_->identity.facts.signature(), invocation_);
  }
  const Invocation& invocation() const { return invocation_; }
  std::uint64_t sequence() const { return invocation_.sequence; }
  /// Returns the ticket.
  std::uint64_t add_to_history() const {
    const Call& call = *call_;
    History& history = group_.history;
    const std::uint64_t ticket = history.begin(sequence(), call.operation, call.memory, call.mode);
    history.add_bytes(call.plan.bytes_out, call.plan.bytes_in);
    if (!call.sweeps || call.mode != Mode::blocking) return ticket;
    for (const Stage& stage : call.sweeps->list) {
      history.add_bytes(stage.plan.bytes_out, stage.plan.bytes_in);
    }
    return ticket;
  }
  /// As in "riffle::gather on rank 1 of 4 (call 7)".
  std::string describe() const;
  /// The chores of a wait. It keeps MPI moving, asks why peers are late, warns of a long wait, and
  /// throws `Timeout` after too long a one.
  void watch(Seconds waited);

  /// Whom a stalled activity is waiting for.
  struct Stall {
    bool has_verdict = false;
    std::vector<int> ranks;   ///< Without a verdict, those that have not made the call.
    const char* advice = "";  ///< Lines to add to the message.
  };
  virtual Stall stall() = 0;
  /// For when a wait has grown long.
  virtual void overdue() {}
  /// For a point-to-point call whose peer is late.
  virtual void inquire() {}
  virtual void cancel(bool withdraw) noexcept = 0;

  GroupState& group_;
  std::shared_ptr<Call> call_;

 private:
  Statement statement() const;
  /// Answers peers, asks them if it is time to, and throws if one is in another call.
  void take_part_in_inquiries(Seconds waited);
  /// Whom it is waiting for in the end, in words.
  std::string reason_for_stall();
  /// Throws if a rank that this is waiting for has given up.
  void heed_notices();
  /// Rethrows the exception being handled, with this call's context if it is the group's first.
  [[noreturn]] void fail();

  Invocation invocation_;
  Protocol first_protocol_ = Protocol::run;
  Seconds next_inquiry_{};  ///< In the current wait.
  bool is_overdue_ = false;
  bool has_warned_ = false;
  bool is_abandoned_ = false;
};

/// An activity that can go on while its rank does something else. The group then keeps it.
class PendingActivity : public Activity {
 public:
  static constexpr std::size_t nowhere = ~std::size_t{0};

  using Activity::Activity;

  /// For a group that is busy with something else.
  virtual void poll_in_passing() = 0;
  /// Returns when it has ended.
  virtual void wait() = 0;

  std::size_t place_among_pending = nowhere;
};

}  // namespace riffle::detail
