#include "comm/src/transport/work.hpp"

#include "core/src/arithmetic.hpp"
#include "core/src/kokkos_bridge.hpp"
#include "kernels/src/host/merge.hpp"
#include "kernels/src/host/transposition.hpp"

namespace riffle::detail {

Work::Work(const Plan& planned, const Jobs& jobs, Span<Copy> own, const Stream& stream)
    : plan(planned), host(stream), jobs_(jobs), own_(own), stream_(stream) {
  for (const Copy& copy : own_) own_total_ += copy.bytes;
}

void Work::use_device(DeviceResources& resources, void* own_stream, bool async) {
  void* const callers = detail::device_stream(stream_);
  device_ = std::make_unique<Device>(resources, async ? own_stream : callers);
  Device& device = *device_;
  device.callers_stream = callers;
  device.own_stream = own_stream;
  device.callers_work = device.engine.take_event();
  for (int job = 0; job < jobs_.count(); ++job) {
    device.tables.push_back(device.engine.upload(jobs_[job]));
    device.marks.push_back(device.engine.take_event());
  }
  device.folds = device.engine.upload(plan.folds);
  device.merges = device.engine.upload(plan.merges);
}

void Work::begin(bool async) {
  first_launched_ = last_launched_ = false;
  turn_ = own_index_ = 0;
  own_offset_ = own_copied_ = 0;
  if (!device_) return;
  if (stream_.fields().threads) stream_.fields().threads->fence();
  Device& device = *device_;
  // NCCL launches from another thread, where a per-thread handle would mean another stream.
  const bool on_own_stream = async || gpu::is_per_thread(device.callers_stream);
  device.engine.use_stream(on_own_stream ? device.own_stream : device.callers_stream);
  if (!on_own_stream) return;
  gpu::record(device.callers_work, device.callers_stream);
  gpu::wait(device.own_stream, device.callers_work);
}

void Work::launch(int job) {
  if (job == Jobs::first && std::exchange(first_launched_, true)) return;
  device_ ? device_->engine.launch(device_->tables[job]) : host.copy(jobs_[job]);
}

void Work::launch_and_mark(int job) {
  launch(job);
  if (device_) gpu::record(device_->marks[job], device_stream());
}

void Work::finish() {
  if (std::exchange(last_launched_, true)) return;
  if (device_ || !jobs_.empty()) launch(jobs_.last());
  if (!device_) {
    for (const Fold& fold : plan.folds) host::fold(fold);
    for (const Merge& merge : plan.merges) host::merge(host, merge);
    return;
  }
  device_->engine.launch(device_->folds);
  device_->engine.launch(device_->merges);
  gpu::record(device_->marks[jobs_.last()], device_stream());
}

void Work::copy_more(Index bytes) {
  if (own_copied_ > 0 || bytes < own_total_) return copy_in_steps(bytes);
  host.copy(own_);
  own_copied_ = own_total_;
}

void Work::copy_in_steps(Index bytes) {
  while (bytes > 0 && own_index_ < own_.size()) {
    Copy part = own_[own_index_];
    const Index left = part.bytes - own_offset_;
    if (bytes < left) {
      // Stopping only between cache lines keeps elements and streamed lines whole. A transpose
      // needs many rows at a time.
      const Index pitch = host::matrix_of(part).pitch;
      part.bytes = std::min(left, round_up(bytes, pitch > 0 ? pitch * host::block_side : 64));
    } else {
      part.bytes = left;
    }
    part.from.offset = part.to.offset = own_offset_;
    host.copy(part);
    bytes -= part.bytes;
    own_copied_ += part.bytes;
    own_offset_ = part.bytes == left ? 0 : own_offset_ + part.bytes;
    if (own_offset_ == 0) ++own_index_;
  }
}

bool Work::is_turn_of(int peer) {
  if (plan.receives[turn_].peer != peer) return false;
  if (peer > plan.me) copy_own(all_bytes);
  return true;
}

}  // namespace riffle::detail
