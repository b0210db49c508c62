// Records calls, and once the ranks have agreed on them, makes their schedules.
#include <riffle/prepared.hpp>

#include <riffle/detail/for_bindings.hpp>

#include "comm/src/runtime/prepared/body_agreement.hpp"
#include "core/src/kokkos_bridge.hpp"

namespace riffle {

using namespace detail;

namespace {

Problem problem_of(const std::exception_ptr& thrown) try {
  std::rethrow_exception(thrown);
} catch (const Error& error) {
  return Problem::of(error);
} catch (const std::exception& error) {
  return {Problem::invalid_argument, text("the body threw: ", error.what())};
} catch (...) {
  return {Problem::invalid_argument, "the body threw an exception"};
}

/// The scratch that a `recv` needs if its sender's layout differs from its own.
Index reordered_bytes(const Call& call, std::optional<TensorOrders> senders_orders) {
  const Identity& identity = call.identity;
  const bool may_differ =
      !senders_orders || senders_orders->bits != identity.expected().reported_orders().bits;
  if (identity.from.empty() || call.memory != Memory::host || !may_differ) return 0;
  Index largest = 0;
  for (const ConstTensor& tensor : *call.out) {
    if (tensor.rank() > 1) largest = std::max(largest, tensor.size() * tensor.type().size);
  }
  return largest;
}

/// Also gets all that a run could need, so that none allocates.
PreparedCalls::Step schedule(const Agreed& agreed) {
  Call& call = *agreed.call;
  const bool is_message = !is_collective(call.operation);

  // A sender that ran ahead of its receiver would fill their queue, and then have to allocate.
  call.identity.in_step = is_message && !call.uses_nccl();
  PreparedCalls::Step step{agreed.call, Activity::share(Run::make(agreed.call, false)), nullptr};
  step.run->guarded([&] {
    if (is_message) {
      call.reorder_scratch =
          call.group.host_pool.lease(reordered_bytes(call, agreed.senders_orders));
    }
    host_threads(call.stream);  // Finding the default ones allocates, the first time.
  });
  if (Run::gains_from_blocking(call)) step.blocking = Run::make(agreed.call, true);
  return step;
}

/// The kernels' tables are uploaded on the group's stream, and runs may use any other.
void wait_for_uploads(const std::vector<PreparedCalls::Step>& steps) {
  const auto on_device = std::find_if(steps.begin(), steps.end(), [](const auto& step) {
    return step.call->memory == Memory::device;
  });
  if (on_device == steps.end()) return;
  const gpu::Handle uploaded = on_device->run->guarded([&] {
    gpu::Handle event = gpu::make_event();
    gpu::record(event.get(), on_device->call->group.device.stream.get());
    return event;
  });
  on_device->run->wait_until([&] { return gpu::reached(uploaded.get()); });
}

PreparedCalls& calls_of(const std::shared_ptr<PreparedCalls>& calls) {
  if (!calls) reject_here("riffle::Prepared: this one is empty; make one with riffle::prepare");
  return *calls;
}

}  // namespace

Recorder::Recorder(const Group& group) : group_(at_once(group, "prepare")) {
  GroupState& state = *Access::state(group_);
  state.admit("prepare");
  recording_ = std::make_unique<Recording>();
  state.recording = recording_.get();
  is_recording = true;
}

Recorder::~Recorder() { stop(); }

std::unique_ptr<Recording> Recorder::stop() noexcept {
  if (recording_) {
    Access::state(group_)->recording = nullptr;
    is_recording = false;
  }
  return std::move(recording_);
}

Prepared Recorder::prepare(const std::exception_ptr& thrown) {
  const std::unique_ptr<Recording> recording = stop();
  if (!recording) reject_here("riffle::Recorder::prepare: it has been called already");
  if (thrown) {
    Problem& refusal = recording->refusal = problem_of(thrown);
    refusal.message = text("riffle::prepare on rank ", group_.rank(), " of ", group_.size(), ": ",
                           refusal.message);
  }
  const std::shared_ptr<GroupState>& state = Access::state(group_);
  const DeviceGuard guard(state->device.ordinal);
  std::vector<Agreed> agreed;
  try {
    agreed = agree_on_body(group_, *recording);
  } catch (const Error&) {
    if (thrown) std::rethrow_exception(thrown);
    throw;
  }

  std::vector<PreparedCalls::Step> steps(agreed.size());
  std::transform(agreed.begin(), agreed.end(), steps.begin(), schedule);
  wait_for_uploads(steps);
  return Access::prepared(make_for_this_process<PreparedCalls>(state, std::move(steps)));
}

Prepared prepare(const Group& group, const std::function<void(const Group&)>& body) {
  const ProfileRegion region("prepare");
  Recorder recorder(group);
  std::exception_ptr thrown;
  try {
    body(group);
  } catch (...) {
    thrown = std::current_exception();
  }
  return recorder.prepare(thrown);
}

void detail::follow(const Prepared& prepared, const Stream& stream) {
  calls_of(Access::calls(prepared)).follow(stream);
}

void Prepared::run() const { calls_of(calls_).run(); }

Task Prepared::start() const {
  calls_of(calls_).start();
  return Access::task(calls_->group(), calls_);
}

bool Prepared::can_enqueue() const { return calls_of(calls_).can_enqueue(); }

void Prepared::enqueue(const Stream& stream) const { calls_of(calls_).enqueue(stream); }

}  // namespace riffle
