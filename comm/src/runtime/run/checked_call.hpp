#pragma once

#include "comm/src/agreement/check.hpp"
#include "comm/src/runtime/run/activity.hpp"

namespace riffle::detail {

/// A `Check` of a call, with the waiting and the failing that go with it.
class CheckedCall final : public Activity {
 public:
  /// Tells the peers. The invocation's sequence is 0 for a point-to-point call.
  static Pointer<CheckedCall> begin(std::shared_ptr<Call> call, const Invocation& invocation,
                                    const Problem& refusal);

  using Activity::sequence;

  Check::Result finish();

  /// For a call that does not block, and whose peers may be waiting for something else that this
  /// rank does first. If they come soon, returns false, and `finish` is next. Otherwise the call
  /// goes ahead, and its run must `poll` this.
  bool leave_unless_all_come();
  /// True once, when the check is over.
  bool poll();
  void add_absent(std::vector<int>& ranks) { check_.add_absent(ranks); }

  /// After `finish`, collectively: the least of the ranks' values.
  int smallest(int value) {
    return guarded([&] { return check_.smallest(value); });
  }

 private:
  CheckedCall(std::shared_ptr<Call> call, const Problem& refusal);

  Stall stall() override {
    Stall found;
    check_.add_absent(found.ranks);
    return found;
  }

  void cancel(bool withdraw) noexcept override { check_.cancel(withdraw); }

  Problem refusal_;
  Check check_;
};

}  // namespace riffle::detail
