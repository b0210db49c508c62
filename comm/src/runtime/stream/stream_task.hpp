#pragma once

#include "comm/src/runtime/run/run.hpp"
#include "comm/src/runtime/stream/hand_over.hpp"
#include "comm/src/runtime/stream/stream_run.hpp"

namespace riffle::detail {

/// A call that is a `StreamRun`: its launch, and beside that the comparison of the ranks. It serves
/// NCCL, RCCL, and device data on one rank.
///
/// A call that blocks is launched once the ranks agree. One that does not is launched at once, and
/// no other stream is let past it until they do.
class StreamTask final : public Run {
 public:
  explicit StreamTask(std::shared_ptr<Call> call)
      : Run(std::move(call)), hand_over_(call_->rank(), call_->ranks(), group_.device.ordinal) {}

  StreamTask* as_stream_task() override { return this; }
  const StreamRun& stream_run() const { return launch_->run; }
  /// From now on it is launched as part of that. All who share it must begin before any posts.
  void share(std::shared_ptr<Launch> launch) { launch_ = std::move(launch); }

  using Run::wait;
  void wait(const Stream& stream) override;
  /// Ends it as soon as it has been handed over, for an owner that keeps it until it has run.
  void stop_waiting();

 private:
  void set_up(bool blocks) override;
  void start(bool async) override;
  Progress send_off() override;
  Progress move(bool agreed) override;
  void finish() override { hand_over_.disarm(); }
  bool has_finished() override { return true; }
  void explain(Stall& stall) override;
  void stop() noexcept override { hand_over_.disarm(); }

  std::unique_ptr<DeviceWork> kernels_;
  std::optional<OrderedKeys> keys_;
  std::shared_ptr<Launch> launch_;
  void* stream_ = nullptr;
  HandOver hand_over_;
};

}  // namespace riffle::detail
