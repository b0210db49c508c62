#include "comm/src/transport/work.hpp"

#include "core/src/arithmetic.hpp"
#include "kernels/src/host/merge.hpp"
#include "kernels/src/host/transposition.hpp"

namespace riffle::detail {

Work::Work(const Plan& planned, const Jobs& jobs, Span<Copy> own, const Stream& stream)
    : plan(planned), host(stream), jobs_(jobs), own_(own) {
  for (const Copy& copy : own_) own_total_ += copy.bytes;
}

void Work::use_device(std::unique_ptr<DeviceWork> kernels) {
  device_ = std::move(kernels);
  for (int job = 0; job < jobs_.count(); ++job) marks_.push_back(device_->take_event());
}

void Work::begin(bool async) {
  first_launched_ = last_launched_ = false;
  turn_ = own_index_ = 0;
  own_offset_ = own_copied_ = 0;
  if (device_) device_stream_ = device_->follow_caller(async);
}

void Work::launch(int job) {
  if (job == Jobs::first && std::exchange(first_launched_, true)) return;
  device_ ? device_->launch(job, device_stream_) : host.copy(jobs_[job]);
}

void Work::launch_and_mark(int job) {
  launch(job);
  if (device_) gpu::record(marks_[job], device_stream_);
}

void Work::finish() {
  if (std::exchange(last_launched_, true)) return;
  if (device_) {
    device_->launch_last(device_stream_);
    return gpu::record(marks_.back(), device_stream_);
  }
  if (!jobs_.empty()) launch(jobs_.last());
  for (const Fold& fold : plan.folds) host::fold(fold);
  for (const Merge& merge : plan.merges) host::merge(host, merge);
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
