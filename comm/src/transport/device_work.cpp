#include "comm/src/transport/device_work.hpp"

#include "core/src/kokkos_bridge.hpp"
#include "kernels/src/lists/steps.hpp"
#include "kernels/src/row_sums.hpp"

namespace riffle::detail {

DeviceWork::DeviceWork(const Plan& plan, const Jobs& jobs, const Stream& callers,
                       DeviceResources& resources, void* own_stream, bool async)
    : callers_(callers),
      first_stream_(device_stream(callers)),
      own_stream_(own_stream),
      engine_(resources, async ? own_stream : first_stream_),
      callers_work_(engine_.take_event()),
      folds_(engine_.upload(plan.folds)),
      merges_(engine_.upload(plan.merges)),
      shifts_(plan.shifts),
      sums_(plan.sums) {
  for (int job = 0; job < jobs.count(); ++job) tables_.push_back(engine_.upload(jobs[job]));
}

void* DeviceWork::follow_caller(bool async) const {
  if (callers_.fields().threads) callers_.fields().threads->fence();
  void* const stream = callers_.fields().on_device ? callers_.fields().native : first_stream_;
  // NCCL launches from another thread, where a per-thread handle would mean another stream.
  if (!async && !gpu::is_per_thread(stream)) return stream;
  gpu::record(callers_work_, stream);
  gpu::wait(own_stream_, callers_work_);
  return own_stream_;
}

void DeviceWork::sum_rows(void* stream) const {
  for (const SumRows& job : Span<SumRows>(sums_.jobs, sums_.count)) gpu::launch(job, stream);
}

void DeviceWork::launch(int job, void* stream) const {
  if (job == Jobs::first && sums_.come_first) sum_rows(stream);
  DeviceEngine::launch(tables_[job], stream);
}

void DeviceWork::launch_last(void* stream) const {
  DeviceEngine::launch(tables_.back(), stream);
  if (!sums_.come_first) sum_rows(stream);
  DeviceEngine::launch(folds_, stream);
  DeviceEngine::launch(merges_, stream);
  if (shifts_ == nullptr) return;
  gpu::launch_step(steps::number_of<AddShifts>(), shifts_, shifts_->positions.rows, stream);
}

}  // namespace riffle::detail
