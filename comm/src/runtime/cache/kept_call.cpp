#include "comm/src/runtime/cache/kept_call.hpp"

#include <algorithm>

namespace riffle::detail {

KeptCall::KeptCall(const CallKey& key, const Request& request, Activity::Pointer<Run>& run)
    : key_(key.words().begin(), key.words().end()), binding_(request) {
  for (const Subject* const subject : request.subjects) {
    if (subject != nullptr) subjects_.push_back(subject->weak_from_this());
  }
  run->shared_call()->copy_lists();
  run_ = std::move(run);
}

std::shared_ptr<Run> KeptCall::share(Use use) {
  Run* const run = &use->run();
  return {std::shared_ptr<KeptCall>(use.release(), EndOfUse(), Recycling<KeptCall>()), run};
}

bool KeptCall::has_lost_a_subject() const {
  return std::any_of(subjects_.begin(), subjects_.end(),
                     [](const auto& subject) { return subject.expired(); });
}

bool KeptCall::begin_use(const CallKey& key, const Group& group, const Request& request) {
  const Span<Index> words = key.words();
  if (is_in_use_ || !std::equal(key_.begin(), key_.end(), words.begin(), words.end()) ||
      has_lost_a_subject() || !binding_.bind(request, *run_)) {
    return false;
  }
  call().borrow(group, request);
  is_in_use_ = true;
  if (!passes_checks()) end_use();
  return is_in_use_;
}

// These are the checks whose outcome may change. Planning the call anew gives the error its words.
bool KeptCall::passes_checks() const try {
  Call& again = call();
  if (again.mode == Mode::async) again.group.pending.require_room(1);
  if (again.memory == Memory::device)
    Arguments(again.in, again.out).device(again.group.device.ordinal);
  again.require_usable_stream();
  require_unclaimed(again);
  if (again.check_run) again.check_run(again);
  return true;
} catch (const std::exception&) {
  return false;
}

bool KeptCall::end_use() noexcept {
  is_in_use_ = false;
  if (!run_->is_abandoned()) {
    run_->release_tensors();
    call().let_go();
  }
  return is_in_cache_;
}

bool KeptCall::leave_cache() noexcept {
  is_in_cache_ = false;
  return is_in_use_;
}

}  // namespace riffle::detail
