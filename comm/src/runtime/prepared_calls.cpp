#include "comm/src/runtime/prepared_calls.hpp"

#include "comm/src/runtime/checked_call.hpp"
#include "core/src/kokkos_bridge.hpp"

namespace riffle::detail {

PreparedCalls::PreparedCalls(std::shared_ptr<GroupState> group, std::vector<Step> steps)
    : group_(std::move(group)), steps_(std::move(steps)) {
  group_->pending.reserve_more(steps_.size());
  for (const Step& step : steps_) {
    uses_device_ = uses_device_ || step.call->memory == Memory::device;
    uses_streams_ = uses_streams_ || uses_device_ || step.call->stream.fields().on_device;
    if (step.run->on_stream() != nullptr) nccl_runs_.push_back(step.run.get());
  }
  const auto first = std::find_if(steps_.begin(), steps_.end(), [](const Step& step) {
    return is_collective(step.call->operation);
  });
  const auto is_checked = [](const Step& step) { return step.call->checked; };
  if (std::any_of(first, steps_.end(), is_checked)) checked_step_ = &*first;
}

// A failure may have come between beginning one call and posting it.
PreparedCalls::~PreparedCalls() {
  for (const Step& step : steps_) {
    if (group_->failure && (!step.run->is_idle() || &step == checked_step_))
      step.run->abandon(true);
  }
}

template <class Add>
void PreparedCalls::in_one_batch(const Add& add) const {
  DeviceNetwork& network = *group_->device.network;
  nccl_runs_[0]->wait_until([&] { return network.try_open_batch(); });
  for (Run* run : nccl_runs_) run->guarded([&] { add(*run->on_stream()); });
  nccl_runs_[0]->guarded([&] { network.close_batch(); });
}

void PreparedCalls::connect() {
  if (nccl_runs_.empty()) return;
  Index bytes = 0;
  for (Run* run : nccl_runs_) bytes = std::max(bytes, run->on_stream()->rehearsal_bytes());
  // Not from the pool, which would go on holding what may be as large as the tensors.
  const Buffer scratch = nccl_runs_[0]->guarded([&] { return Buffer(Space::device, bytes); });
  in_one_batch([&](StreamTransfer& transfer) { transfer.rehearse(scratch.data()); });
  nccl_runs_[0]->wait_until([&] { return group_->device.network->is_idle(); });
}

void PreparedCalls::admit(const char* name, bool async) {
  group_->admit(name);
  try {
    if (has_task_) reject("the task of the last start() is still pending; wait for it first");
    if (group_->recording != nullptr)
      reject("prepared calls cannot be run in the body of a prepare");
    if (async) group_->pending.require_room(steps_.size());
    for (std::size_t i = 0; uses_streams_ && i < steps_.size(); ++i) {
      steps_[i].call->require_usable_stream();
    }
  } catch (...) {
    rethrow_with(
        text("riffle::", name, " on rank ", group_->nodes.rank, " of ", group_->nodes.size));
  }
  group_->poll();
  if (!uses_device_) return;
  for (const Step& step : steps_) step.run->retire(async);
}

// Point-to-point calls were compared in pairs when they were prepared, and nothing about them has
// changed. A collective is checked again, since ranks may be running different ones.
void PreparedCalls::check(bool may_block) {
  auto check = CheckedCall::begin(checked_step_->call, Purpose::checking, {});
  checked_sequence_ = check->sequence();
  if (!may_block && check->leave_unless_all_come()) {
    return checked_step_->run->follow(std::move(check));
  }
  check->finish().problem.raise();
}

std::uint64_t PreparedCalls::number(const Step& step) const {
  if (&step == checked_step_) return checked_sequence_;
  return is_collective(step.call->operation) ? group_->begin_collective() : 0;
}

void PreparedCalls::run_blocking(const Step& step) const {
  if (!step.all_blocking) {
    step.run->begin(number(step), false);
    return step.run->wait();
  }
  Run& run = step.run->do_all_block() ? *step.all_blocking : *step.run;
  run.begin(group_->sequence, false);
  run.wait();
}

void PreparedCalls::start_all(bool may_block) const {
  if (!uses_device_) {
    for (const Step& step : steps_) {
      if (may_block && step.all_blocking) {
        run_blocking(step);
      } else {
        step.run->begin(number(step), true);
        Run::post(step.run);
      }
    }
    return;
  }
  for (const Step& step : steps_) step.run->begin(number(step), true);
  // A GPU runs one NCCL launch at a time, so all calls must be in the same one.
  if (nccl_runs_.size() > 1) in_one_batch([](StreamTransfer& transfer) { transfer.post(); });
  for (const Step& step : steps_) Run::post(step.run);
}

void PreparedCalls::run() {
  const ProfileRegion region("Prepared::run");
  admit("Prepared::run", steps_.size() > 1);
  if (checked_step_ != nullptr) check(true);
  if (steps_.size() == 1) return run_blocking(steps_[0]);
  start_all(true);
  wait();
}

void PreparedCalls::start() {
  const ProfileRegion region("Prepared::start");
  admit("Prepared::start", true);
  if (checked_step_ != nullptr) check(false);
  start_all(false);
  has_task_ = true;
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

std::string PreparedCalls::context() const {
  return text("riffle::Prepared::start on rank ", group_->nodes.rank, " of ", group_->nodes.size);
}

}  // namespace riffle::detail
