#include "comm/src/runtime/run/checked_call.hpp"

namespace riffle::detail {
namespace {

/// How long a collective that does not block still waits for the other ranks, so that all can throw
/// the same error. Ranks that are in step never come near it.
constexpr Seconds patience(1);

}  // namespace

CheckedCall::CheckedCall(std::shared_ptr<Call> call, const Problem& refusal)
    : Activity(std::move(call)),
      refusal_(refusal),
      check_(group_.connections, call_->identity, refusal,
             [this](const std::function<Progress()>& step) { poll_until(step); }) {}

Activity::Pointer<CheckedCall> CheckedCall::begin(std::shared_ptr<Call> call,
                                                  const Invocation& invocation,
                                                  const Problem& refusal) {
  Pointer<CheckedCall> checked(new CheckedCall(std::move(call), refusal));

  checked->guarded([&] {
    checked->begin_as(invocation);
    checked->note_for_inquiries();
    checked->check_.begin(invocation);
  });
  return checked;
}

Check::Result CheckedCall::finish() {
  const auto subject = [&] {
    return text("riffle::", name_of(call_->operation), " (call ", sequence(), ") in a group of ",
                call_->ranks());
  };
  return guarded([&] {
    Check::Result result = check_.finish(subject, call_->labels());
    // Those that have gone on are waiting for data that this rank cannot send.
    if (result.was_left) refusal_.raise();
    return result;
  });
}

bool CheckedCall::leave_unless_all_come() {
  bool all_came = false;
  if (is_collective(call_->operation)) {
    // Ranks that were late for the last such call are probably late still.
    const Seconds wait = group_.collectives_left > 0 ? Seconds(0) : patience;
    const auto give_up = Backoff::Clock::now() + std::min(wait, call_->timeout / 2);
    wait_until(
        [&] { return (all_came = check_.has_heard_all()) || Backoff::Clock::now() > give_up; });
    if (all_came) return false;
    ++group_.collectives_left;
  }
  guarded([&] {
    refusal_.raise();
    check_.leave();
  });
  return true;
}

bool CheckedCall::poll() {
  if (!check_.poll(call_->labels())) return false;
  if (is_collective(call_->operation)) --group_.collectives_left;
  return true;
}

}  // namespace riffle::detail
