#pragma once

#include "comm/src/runtime/group/history.hpp"
#include "comm/src/system/watchdog.hpp"
#include "core/src/gpu/runtime.hpp"

namespace riffle::detail {

/// Watches a run that was handed over to a stream. Its rank may next block in a fence, where no
/// call of Riffle's could time out.
class HandOver final : public Watched {
 public:
  HandOver(int rank, int ranks, int device) : rank_(rank), ranks_(ranks), device_(device) {}
  ~HandOver() { disarm(); }

  /// `finished` is an event. The limit leaves a rank that waits in Riffle the time to throw first.
  void begin(void* finished, const History& history, Seconds timeout) {
    disarm();
    finished_ = finished;
    history_ = history;
    arm(2 * timeout + Seconds(1));
  }

 private:
  bool is_over() const noexcept override {
    return !gpu::is_pending_for_watcher(finished_, device_);
  }
  std::string report() const override {
    return "a call that was handed over to a stream has not finished" +
           history_.of_rank(rank_, ranks_);
  }

  int rank_;
  int ranks_;
  int device_;
  void* finished_ = nullptr;
  History history_;  ///< A copy, since the rank may be making further calls.
};

}  // namespace riffle::detail
