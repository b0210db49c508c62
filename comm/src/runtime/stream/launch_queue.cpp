#include "comm/src/runtime/stream/launch_queue.hpp"

#include <cstdio>
#include <map>

#include <riffle/error.hpp>

#include "core/src/gpu/cleanups.hpp"
#include "core/src/gpu/device_guard.hpp"

namespace riffle::detail {
namespace {

template <class T, class Condition>
void erase_where(std::vector<T>& list, const Condition& condition) {
  list.erase(std::remove_if(list.begin(), list.end(), condition), list.end());
}

}  // namespace

LaunchQueue& LaunchQueue::of(int device) {
  static auto& mutex = *new std::mutex;
  static auto& queues = *new std::map<int, LaunchQueue>;
  const std::lock_guard lock(mutex);
  if (queues.empty()) gpu::set_test_for_quiet([](int ordinal) { return of(ordinal).is_quiet(); });
  return queues[device];
}

void LaunchQueue::push(Launch& launch) {
  const std::lock_guard lock(mutex_);
  launches_.push_back(&launch);
  launch.state_ = Launch::State::waiting;
}

void LaunchQueue::poll() {
  const std::lock_guard lock(mutex_);
  for (; !launches_.empty(); launches_.erase(launches_.begin())) {
    Launch& first = *launches_.front();
    try {
      if (first.state_ == Launch::State::waiting) start(first);
      if (!first.network_->network_->poll()) return;
      complete(first);
    } catch (const Error& error) {
      // Two ranks that both begin with a send take each other's handshake for the receiver's. NCCL
      // then reports an internal error.
      const auto is_send = [](const NetworkCall& call) {
        return call.point_to_point && call.kind == NetworkCall::send;
      };
      first.error_ =
          std::all_of(first.run.calls.begin(), first.run.calls.end(), is_send)
              ? std::make_exception_ptr(TransportError(text(error.what(), advice_on_messages)))
              : std::current_exception();
    }
  }
}

void LaunchQueue::start(Launch& launch) {
  launch.run.pack(launch.stream_);
  if (launch.capture_ == 0) {
    if (last_launch_) gpu::wait(launch.stream_, last_launch_.get());
  } else {
    if (launch.capture_ == last_capture_) gpu::wait(launch.stream_, last_captured_launch_.get());
    launch.network_->graphs_.add(launch.graphs_);
  }
  launch.state_ = Launch::State::on_its_way;
  launch.network_->network_->launch(launch.run.calls, launch.stream_);
}

void LaunchQueue::complete(Launch& launch) {
  if (launch.capture_ == 0) {
    last_launch_ = launch.network_->last_launch_;
    gpu::record(last_launch_.get(), launch.stream_);
  } else {
    last_capture_ = launch.capture_;
    gpu::record(last_captured_launch_.get(), launch.stream_);
  }
  launch.complete();
}

bool LaunchQueue::is_busy(const QueuedNetwork& network) const try {
  const bool is_launching = !launches_.empty() && launches_.front()->network_ == &network;
  return is_launching || !gpu::reached(network.last_launch_.get());
} catch (const Error&) {
  return true;
}

bool LaunchQueue::is_quiet() {
  const std::lock_guard lock(mutex_);
  return launches_.empty() && !suspects_.any() &&
         (!last_launch_ || gpu::reached(last_launch_.get()));
}

void LaunchQueue::remove(const QueuedNetwork& network) {
  erase_where(networks_, [&](const QueuedNetwork* other) { return other == &network; });
  erase_where(launches_, [&](const Launch* launch) { return launch->network_ == &network; });
}

// An abort frees device memory, and so waits for every kernel on the GPU. It also waits for the
// graphs that hold the network. So it is put off, unless the network's own kernels need stopping.
// Those of other groups may then be stuck too, and a replay, which Riffle cannot see, is never
// waited for.
void LaunchQueue::abort(QueuedNetwork& failed) {
  const std::lock_guard lock(mutex_);
  std::vector<DeviceNetwork*> busy;
  for (const QueuedNetwork* network : networks_) {
    suspects_.add(network->graphs_);
    if (!network->graphs_.any() && is_busy(*network)) busy.push_back(network->network_.get());
  }
  remove(failed);
  DeviceNetwork& network = *failed.network_;
  const bool is_running = std::count(busy.begin(), busy.end(), &network) > 0;
  if (failed.graphs_.any() || (is_running && suspects_.any())) return network.abort_in_background();
  if (!is_running) return network.abort_when_quiet();
  network.abort_together(busy);
  poll();  // A launch of another of them has now failed.
}

QueuedNetwork::QueuedNetwork(std::unique_ptr<DeviceNetwork> network)
    : network_(std::move(network)),
      device_(gpu::current_device()),
      queue_(LaunchQueue::of(device_)),
      last_launch_(gpu::make_event()) {
  const std::lock_guard lock(queue_.mutex_);
  if (!queue_.last_captured_launch_) queue_.last_captured_launch_ = gpu::make_event();
  queue_.networks_.push_back(this);
  queue_.launches_.reserve(queue_.networks_.size() + 1);  // So that a launch allocates nothing.
}

// After MPI has ended the GPU runtime may have too, and the process is about to.
QueuedNetwork::~QueuedNetwork() {
  try {
    if (!has_ended_ && mpi_is_running()) {
      const DeviceGuard guard(device_);
      if (graphs_.any()) {
        const std::lock_guard lock(queue_.mutex_);
        queue_.suspects_.add(graphs_);
        network_->abort_when_quiet();
      } else {
        network_->close();
      }
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "riffle: warning: a group's last device data may not have arrived: %s\n",
                 error.what());
    abort();
  }
  const std::lock_guard lock(queue_.mutex_);
  queue_.remove(*this);
}

void QueuedNetwork::abort() noexcept try {
  if (std::exchange(has_ended_, true) || !mpi_is_running()) return;
  const DeviceGuard guard(device_);
  queue_.abort(*this);
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the group has its error already.
}

}  // namespace riffle::detail
