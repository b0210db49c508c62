#include "comm/src/runtime/stream/enqueued_runs.hpp"

namespace riffle::detail {
namespace {

/// The runtime lets go of a graph that has been destroyed on another thread, and only once its
/// replays have run.
constexpr Seconds patience_with_graphs(1);

}  // namespace

EnqueuedRuns::EnqueuedRuns(std::shared_ptr<Call> first_call, StreamRun run,
                           std::vector<std::shared_ptr<Run>> owners)
    : PendingActivity(std::move(first_call)),
      owners_(std::move(owners)),
      launch_(std::move(run), group_.device.network.get(), finished_.get()),
      hand_over_(call_->rank(), call_->ranks(), group_.device.ordinal) {}

void EnqueuedRuns::enqueue(const std::shared_ptr<EnqueuedRuns>& runs, void* stream) {
  const std::uint64_t capture = gpu::capture_id(stream);
  runs->guarded([&] {
    runs->group_.pending.add(runs);
    runs->launch(stream, capture);
  });
}

void EnqueuedRuns::launch(void* stream, std::uint64_t capture) {
  // NCCL launches from another thread, where a per-thread handle would mean another stream.
  void* const used = gpu::is_per_thread(stream) ? group_.device.stream.get() : stream;
  const auto order = [&](void* first, void* second) {
    if (first == second) return;
    gpu::record(crossing_.get(), first);
    gpu::wait(second, crossing_.get());
  };
  order(stream, used);
  launch_.reset();
  launch_.begin(used, capture);
  await([&] { return launch_.is_on_stream(); }, call_->timeout, "NCCL to launch the calls");
  order(used, stream);
  if (capture != 0) return;
  if (ticket_) group_.history.end(*ticket_, History::done);
  ticket_ = add_to_history();
  hand_over_.begin(finished_.get(), group_.history, call_->timeout);
}

bool EnqueuedRuns::has_finished() {
  if (!ticket_) return true;
  if (!launch_.has_finished()) return false;
  hand_over_.disarm();
  group_.history.end(*ticket_, History::done);
  ticket_.reset();
  return true;
}

void EnqueuedRuns::poll_in_passing() {
  if (guarded([&] { return has_finished(); }) && !launch_.graphs().any()) {
    group_.pending.remove(*this);
  }
}

void EnqueuedRuns::wait() {
  wait_until([&] { return has_finished(); });
  const auto give_up = Backoff::Clock::now() + patience_with_graphs;
  while (launch_.graphs().any() && Backoff::Clock::now() < give_up) std::this_thread::yield();
  if (launch_.graphs().any()) abandon(false);
  group_.pending.remove(*this);
}

void EnqueuedRuns::cancel(bool /*withdraw*/) noexcept {
  hand_over_.disarm();
  if (ticket_) group_.history.end(*ticket_, History::failed);
}

}  // namespace riffle::detail
