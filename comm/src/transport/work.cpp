#include "comm/src/transport/work.hpp"

#include "kernels/src/host/merge.hpp"
#include "kernels/src/host/particles.hpp"
#include "kernels/src/row_sums.hpp"

namespace riffle::detail {

Work::Work(const Plan& planned, const Jobs& jobs, Span<Copy> own, const Stream& stream)
    : plan(planned), host(stream), jobs_(jobs), own_(host, own) {}

void Work::use_device(std::unique_ptr<DeviceWork> kernels) {
  device_ = std::move(kernels);
  for (int job = 0; job < jobs_.count(); ++job) marks_.push_back(device_->take_event());
}

void Work::begin(bool async) {
  first_launched_ = last_launched_ = false;
  turn_ = 0;
  own_.restart();
  if (device_) device_stream_ = device_->follow_caller(async);
  if (!device_ && plan.sums.come_first) sum_rows();
}

void Work::sum_rows() const {
  for (int i = 0; i < plan.sums.count; ++i) host::sum_rows(host, plan.sums.jobs[i]);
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
  if (plan.sums.count > 0 && !plan.sums.come_first) sum_rows();
  for (const Fold& fold : plan.folds) host::fold(fold);
  for (const Merge& merge : plan.merges) host::merge(host, merge);
  if (plan.shifts != nullptr) host::add_shifts(host, *plan.shifts);
}

void Work::pack(const Leg& leg, std::byte* to) const {
  for (const Piece& piece : plan.pieces_of(leg)) {
    host.copy({Place::in(piece.region), Place::at(to + piece.offset), piece.region.bytes});
  }
}

void Work::unpack(const Leg& leg, Span<std::byte> data) {
  if (size_of(data) != leg.bytes) {
    throw Mismatch(text("rank ", leg.peer, " sends ", data.size(),
                        " bytes with its header, but this rank expects ", leg.bytes));
  }
  received();
  if (plan.collective.reduces()) {
    terms[leg.peer] = data.begin();
    return;
  }
  for (const Piece& piece : plan.pieces_of(leg)) {
    host.copy({Place::at(data.begin() + piece.offset), Place::in(piece.region), piece.region.bytes,
               plan.write});
  }
}

bool Work::is_turn_of(int peer) {
  if (plan.receives[turn_].peer != peer) return false;
  if (peer > plan.me) copy_own(all_bytes);
  return true;
}

}  // namespace riffle::detail
