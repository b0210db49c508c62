#pragma once

#include "comm/src/runtime/stream/enqueued_runs.hpp"

namespace riffle::detail {

/// The calls of a prepared body that are stream runs, as one. A GPU runs one NCCL launch at a time,
/// so only in the same launch can their order not deadlock.
class PreparedStreams {
 public:
  /// All of `runs` are stream tasks, and there is at least one.
  explicit PreparedStreams(std::vector<std::shared_ptr<Run>> runs);

  /// Has NCCL make the connections that runs will need, since a first launch waits for its peers.
  void connect() const;
  /// Ends the tasks that were handed over to a stream, so that they can begin again.
  void retire(bool next_is_async) const;
  void enqueue(void* stream) const { EnqueuedRuns::enqueue(enqueued_, stream); }

 private:
  std::vector<std::shared_ptr<Run>> runs_;
  std::shared_ptr<EnqueuedRuns> enqueued_;
};

}  // namespace riffle::detail
