#pragma once

#include <mutex>
#include <vector>

#include "comm/src/runtime/stream/stream_run.hpp"
#include "comm/src/transport/nccl/network.hpp"

namespace riffle::detail {

/// The order of all NCCL launches on one GPU, whatever their group. Launches of different
/// communicators can deadlock unless they run in one order, which is the same on all ranks.
///
/// It starts the first launch, polls until NCCL has put it on its stream, queues its unpacking, and
/// goes on to the next. So it also knows whether a kernel may be waiting for a peer.
class LaunchQueue {
 public:
  /// Never destroyed: the GPU runtime may be gone by the time that statics are.
  static LaunchQueue& of(int device);

  /// The launch must stay where it is until it is on its stream, or its network has been aborted.
  void push(Launch& launch);
  /// A launch that fails gets the error, for its owner to throw.
  void poll();

 private:
  friend QueuedNetwork;

  void start(Launch& launch);
  void complete(Launch& launch);
  bool is_busy(const QueuedNetwork& network) const;
  bool is_quiet();
  /// Drops the launches of a network that is ending.
  void remove(const QueuedNetwork& network);
  void abort(QueuedNetwork& failed);

  std::recursive_mutex mutex_;
  std::vector<QueuedNetwork*> networks_;
  std::vector<Launch*> launches_;
  std::shared_ptr<void> last_launch_;  ///< An event.
  /// A capture may not wait for an event from outside it, so its launches have an order of their
  /// own. Replays are the user's to order.
  gpu::Handle last_captured_launch_;
  std::uint64_t last_capture_ = 0;
  /// The graphs that lived when a network failed, or was left open. A replay may be stuck.
  Graphs suspects_;
};

/// A group's network, with its place in the queue of the current GPU. Dropping it closes it.
class QueuedNetwork {
 public:
  explicit QueuedNetwork(std::unique_ptr<DeviceNetwork> network);
  QueuedNetwork(const QueuedNetwork&) = delete;
  QueuedNetwork& operator=(const QueuedNetwork&) = delete;
  ~QueuedNetwork();

  LaunchQueue& queue() const { return queue_; }
  void require_healthy() const { network_->poll(); }
  bool shares_launch_order() const { return network_->shares_launch_order(); }
  /// Drops all pending work. Nothing may be launched afterwards.
  void abort() noexcept;

 private:
  friend LaunchQueue;

  std::unique_ptr<DeviceNetwork> network_;
  int device_;
  LaunchQueue& queue_;
  std::shared_ptr<void> last_launch_;  ///< An event.
  Graphs graphs_;
  bool has_ended_ = false;
};

}  // namespace riffle::detail
