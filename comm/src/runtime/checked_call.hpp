#pragma once

#include "comm/src/agreement/check.hpp"
#include "comm/src/runtime/activity.hpp"

namespace riffle::detail {

/// A `Check` of a call, with the waiting and the failing that go with it.
class CheckedCall final : public Activity {
 public:
  /// Gives a collective its number, and tells its peers.
  static Pointer<CheckedCall> begin(std::shared_ptr<Call> call, Purpose purpose,
                                    const Problem& refusal) {
    Pointer<CheckedCall> checked(new CheckedCall(std::move(call), refusal));
    const bool numbered = is_collective(checked->call().operation);
    checked->guarded([&] {
      checked->begin_as(numbered ? checked->group_.begin_collective() : 0);
      checked->check_.begin({checked->sequence(), purpose});
    });
    return checked;
  }

  using Activity::sequence;

  Check::Result finish() {
    const auto subject = [&] {
      return text("riffle::", name_of(call_->operation), " (call ", sequence(), ") in a group of ",
                  call_->ranks());
    };
    return guarded([&] { return check_.finish(subject, call_->labels()); });
  }

  /// After `finish`, collectively: the least of the ranks' values.
  int smallest(int value) {
    return guarded([&] { return check_.smallest(value); });
  }

 private:
  CheckedCall(std::shared_ptr<Call> call, const Problem& refusal)
      : Activity(std::move(call)),
        check_(group_.links, call_->identity, refusal,
               [this](const std::function<Progress()>& step) { poll_until(step); }) {}

  Stall stall() override {
    Stall found;
    check_.add_absent(found.ranks);
    return found;
  }
  void overdue() override { check_.overdue(); }
  void cancel(bool withdraw) noexcept override { check_.cancel(withdraw); }

  Check check_;
};

}  // namespace riffle::detail
