#pragma once

#include "comm/src/runtime/stream/hand_over.hpp"
#include "comm/src/runtime/stream/stream_task.hpp"

namespace riffle::detail {

/// The runs of a prepared call that `enqueue` has put on a stream, or into a graph. Nobody waits
/// for them, so the group keeps this, and with it their memory, until all are over.
class EnqueuedRuns final : public PendingActivity {
 public:
  /// `run` is made of those of the `owners`.
  EnqueuedRuns(std::shared_ptr<Call> first_call, StreamRun run,
               std::vector<std::shared_ptr<Run>> owners);

  /// Neither calls MPI nor queries an event, so the stream may be capturing.
  static void enqueue(const std::shared_ptr<EnqueuedRuns>& runs, void* stream);

  void poll_in_passing() override;
  /// For the end of the group. A graph that outlives that keeps the memory for good.
  void wait() override;

 private:
  void launch(void* stream, std::uint64_t capture);
  /// Whether the runs that were not captured are over.
  bool has_finished();

  Stall stall() override { return {true, {}}; }

  void cancel(bool withdraw) noexcept override;

  std::vector<std::shared_ptr<Run>> owners_;
  gpu::Handle finished_ = gpu::make_event();
  gpu::Handle crossing_ = gpu::make_event();  ///< Orders the caller's stream and the group's.
  Launch launch_;
  HandOver hand_over_;
  /// In the history, while a run that was not captured is unfinished.
  std::optional<std::uint64_t> ticket_;
};

}  // namespace riffle::detail
