#include "comm/src/runtime/stream/stream_task.hpp"

namespace riffle::detail {

// NOLINTBEGIN(bugprone-unchecked-optional-access): a run has all that its path needs.
void StreamTask::set_up(bool blocks) {
  kernels_ = make_device_work(blocks);
  StreamRun run;
  if (const Schedule::Messages* const messages = schedule_->messages.get()) {
    add_messages(run.calls, *messages->out, *messages->in, !is_collective(call_->operation));
  } else {
    add_collective(run.calls, call_->plan, *schedule_->native);
  }
  const OrderedKeys& keys = keys_.emplace(run.calls, call_->ranks(), call_->scratch());
  run.kernels.push_back({kernels_.get(), &keys});
  launch_ =
      make_recycled<Launch>(std::move(run), group_.device.network.get(), kernels_->take_event());
}

void StreamTask::start(bool async) {
  stream_ = kernels_->follow_caller(async);
  launch_->reset();
}

Progress StreamTask::send_off() {
  launch_->begin(stream_);
  const QueuedNetwork* const network = group_.device.network.get();
  const bool may_race = network != nullptr && network->shares_launch_order();
  return progress_of(may_race ? launch_->is_on_stream() : launch_->has_started(), false);
}

Progress StreamTask::move(bool agreed) {
  if (agreed) launch_->begin(stream_);
  return progress_of(launch_->has_finished() && agreed, false);
}

void StreamTask::wait(const Stream& stream) {
  const bool is_for_host = !stream.fields().on_device && stream.fields().threads;
  if (is_idle() || is_for_host) return wait();
  wait_until([&] {
    if (phase_ == Phase::agreeing) listen();
    return phase_ != Phase::agreeing && launch_->is_on_stream() && has_delivered();
  });
  if (is_idle()) return;  // The group has ended it in passing.
  guarded([&] { gpu::wait(device_stream(stream), launch_->finished()); });
  hand_over_.begin(launch_->finished(), group_.history, call_->timeout);
  is_handed_over_ = true;
}
// NOLINTEND(bugprone-unchecked-optional-access)

void StreamTask::stop_waiting() {
  if (is_idle() || !is_handed_over_) return;
  hand_over_.disarm();
  end();
}

void StreamTask::explain(Stall& stall) {
  const Identity& identity = call_->identity;
  // A stream does not say which of its peers it is waiting for.
  if (stall.has_verdict && !identity.whole_group) {
    stall.ranks.insert(stall.ranks.end(), identity.from.begin(), identity.from.end());
  }
  if (identity.channel == Channel::point_to_point) stall.advice = advice_on_messages;
}

}  // namespace riffle::detail
