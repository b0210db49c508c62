#include "comm/src/runtime/prepared/prepared_calls.hpp"

#include "comm/src/runtime/run/checked_call.hpp"
#include "core/src/kokkos_bridge.hpp"

namespace riffle::detail {

PreparedCalls::PreparedCalls(std::shared_ptr<GroupState> group, std::vector<Step> steps)
    : group_(std::move(group)), steps_(std::move(steps)) {
  group_->pending.reserve_more(steps_.size() + 1);
  std::vector<std::shared_ptr<Run>> stream_tasks;
  for (const Step& step : steps_) {
    views_.add(*step.call);
    claims_.emplace_back(*step.call);
    uses_streams_ = uses_streams_ || step.call->memory == Memory::device ||
                    step.call->stream.fields().on_device;
    // A message to or from `no_rank` has no tensors, and so no memory.
    const bool is_skipped = !is_collective(step.call->operation) && !step.call->has_tensors();
    if (step.run->as_stream_task() != nullptr) {
      stream_tasks.push_back(step.run);
    } else if (host_step_ == nullptr && !is_skipped) {
      host_step_ = &step;
    }
  }
  views_.forget_temporaries();
  if (!stream_tasks.empty()) streams_.emplace(std::move(stream_tasks)).connect();
  const auto first = std::find_if(steps_.begin(), steps_.end(), [](const Step& step) {
    return is_collective(step.call->operation);
  });
  const auto is_checked = [](const Step& step) { return step.call->checked; };
  if (std::any_of(first, steps_.end(), is_checked)) checked_step_ = &*first;
}

// A peer may be reading such a run's tensors, which are the caller's again after the error.
template <class Body>
void PreparedCalls::abandoning_on_failure(const Body& body) try {
  body();
} catch (...) {
  for (const Step& step : steps_) {
    if (group_->failure && (!step.run->is_idle() || &step == checked_step_))
      step.run->abandon(true);
  }
  throw;
}

template <class Checks>
void PreparedCalls::admit(const char* name, const Checks& checks) {
  group_->admit(name);
  try {
    if (has_task_) reject("the task of the last start() is still pending; wait for it first");
    if (group_->recording != nullptr || is_recording)
      reject("prepared calls cannot be run in the body of a prepare");
    checks();
    views_.require_shared();
    for (const Step& step : steps_) {
      require_unclaimed(*step.call);
      if (step.call->check_run) step.call->check_run(*step.call);
    }
  } catch (...) {
    rethrow_with(
        text("riffle::", name, " on rank ", group_->nodes.rank, " of ", group_->nodes.size));
  }
}

void PreparedCalls::get_ready(const char* name, bool async) {
  admit(name, [&] {
    if (async) group_->pending.require_room(steps_.size());
    if (!uses_streams_) return;
    const DeviceGuard guard(group_->device.ordinal);
    for (const Step& step : steps_) step.call->require_usable_stream();
  });
  group_->poll();
  if (streams_) streams_->retire(async);
}

// Point-to-point calls were compared in pairs when they were prepared, and nothing about them has
// changed. A collective is checked again, since ranks may be running different ones.
void PreparedCalls::check(bool may_block) {
  checked_sequence_ = group_->begin_collective();
  auto check = CheckedCall::begin(checked_step_->call,
                                  {checked_sequence_, Purpose::checking, !may_block}, {});
  if (!may_block && check->leave_unless_all_come()) {
    return checked_step_->run->follow(std::move(check));
  }
  check->finish().problem.raise();
}

std::uint64_t PreparedCalls::next_sequence(const Step& step) const {
  if (!is_collective(step.call->operation)) return 0;
  return &step == checked_step_ ? checked_sequence_ : group_->begin_collective();
}

void PreparedCalls::run_blocking(const Step& step) const {
  Run& run = step.blocking ? *step.blocking : *step.run;
  run.begin(next_sequence(step), false);
  run.wait();
}

// All the calls on a device are begun before any is posted, so that they make one launch.
void PreparedCalls::start_all(bool may_block) const {
  for (const Step& step : steps_) {
    if (may_block && step.blocking) {
      run_blocking(step);
      continue;
    }
    step.run->begin(next_sequence(step), true, !may_block && is_collective(step.call->operation));
    if (step.call->memory == Memory::host) Run::post(step.run);
  }
  for (const Step& step : steps_) {
    if (step.call->memory == Memory::device) Run::post(step.run);
  }
}

void PreparedCalls::follow(const Stream& stream) {
  for (const Step& step : steps_) {
    if (step.call->memory == Memory::device) step.call->stream = stream;
  }
}

void PreparedCalls::run() {
  const ProfileRegion region("Prepared::run");
  get_ready("Prepared::run", steps_.size() > 1);
  abandoning_on_failure([&] {
    if (checked_step_ != nullptr) check(true);
    if (steps_.size() == 1) return run_blocking(steps_[0]);
    start_all(true);
    wait();
  });
}

void PreparedCalls::start() {
  const ProfileRegion region("Prepared::start");
  get_ready("Prepared::start", true);
  abandoning_on_failure([&] {
    if (checked_step_ != nullptr) check(false);
    start_all(false);
  });
  for (Claim& claim : claims_) claim.hold();
  has_task_ = true;
}

void PreparedCalls::enqueue(const Stream& stream) {
  const ProfileRegion region("Prepared::enqueue");
  admit("Prepared::enqueue", [&] {
    if (host_step_ != nullptr) {
      const Call& call = *host_step_->call;
      throw Unsupported(
          text("the body's ", name_of(call.operation), " needs the host, since ",
               call.memory == Memory::host ? "it has no device data" : "its data goes through MPI",
               "; use run() or start() where can_enqueue() is false"));
    }
    if (stream.fields().threads) reject("the instance is one of the host, and not of the GPU");
  });
  if (!streams_) return;
  const DeviceGuard guard(group_->device.ordinal);
  streams_->enqueue(device_stream(stream));
  for (const Step& step : steps_) {
    if (step.call->note_run) step.call->note_run(*step.call);
  }
}

void PreparedCalls::wait() {
  for (const Step& step : steps_) step.run->wait();
  has_task_ = false;
}

void PreparedCalls::wait(const Stream& stream) {
  for (const Step& step : steps_) step.run->wait(stream);
  has_task_ = false;
}

bool PreparedCalls::advance_without_waiting() {
  bool done = true;
  for (const Step& step : steps_) done = step.run->advance_without_waiting() && done;
  has_task_ = !done;
  return done;
}

// As in `wait`, only the first call that is not done can time out.
bool PreparedCalls::test() {
  if (advance_without_waiting()) return true;
  has_task_ =
      !std::all_of(steps_.begin(), steps_.end(), [](const Step& s) { return s.run->test(); });
  return !has_task_;
}

void PreparedCalls::release_tensors() noexcept {
  for (Claim& claim : claims_) claim.release();
}

std::string PreparedCalls::context() const {
  return text("riffle::Prepared::start on rank ", group_->nodes.rank, " of ", group_->nodes.size);
}

}  // namespace riffle::detail
