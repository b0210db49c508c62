#pragma once

#include <riffle/stream.hpp>

#include "comm/src/plan/plan.hpp"
#include "comm/src/transport/jobs.hpp"
#include "kernels/src/gpu/device_engine.hpp"

namespace riffle::detail {

/// The kernels of one call on a GPU, ready to be launched any number of times.
///
/// A call that blocks runs on the caller's stream. One that does not runs on the group's own
/// stream, behind the caller's.
class DeviceWork : public RecycledObject {
 public:
  /// Queues the upload of the kernels' tables, on the stream that such a call runs on.
  DeviceWork(const Plan& plan, const Jobs& jobs, const Stream& callers, DeviceResources& resources,
             void* own_stream, bool async);

  /// Returns the stream for one run, which is then ordered after the caller's work.
  void* follow_caller(bool async) const;

  void launch(int job, void* stream) const;
  /// The last job, and all that the plan does after arrival.
  void launch_last(void* stream) const;

  /// An event that lasts as long as this does.
  void* take_event() { return engine_.take_event(); }

 private:
  void sum_rows(void* stream) const;

  const Stream& callers_;  ///< It may change between the runs of a prepared call.
  void* first_stream_;
  void* own_stream_;
  DeviceEngine engine_;
  void* callers_work_;  ///< An event.
  SmallVector<CopyLaunches, 2> tables_;
  gpu::Table<gpu::FoldJob> folds_;
  MergeLaunches merges_;
  const AddShifts* shifts_;
  RowSums sums_;
};

}  // namespace riffle::detail
