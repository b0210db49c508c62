#pragma once

#include <memory>

#include <riffle/stream.hpp>

#include "comm/src/plan/plan.hpp"
#include "comm/src/transport/device_work.hpp"
#include "comm/src/transport/jobs.hpp"
#include "kernels/src/host/stepped_copies.hpp"

namespace riffle::detail {

/// The kernels of one call, and what its transfers share about how far they have come. On the host
/// a job runs at once, and on a device it is queued.
class Work {
 public:
  /// `own` is what `copy_own` copies: the rank's own part, unless a job or a collective has it.
  Work(const Plan& planned, const Jobs& jobs, Span<Copy> own, const Stream& stream);

  /// Makes this device work.
  void use_device(std::unique_ptr<DeviceWork> kernels);
  bool on_device() const { return device_ != nullptr; }

  void begin(bool async);

  /// The first job runs once, however often it is asked for.
  void launch(int job);
  /// Launches a job, such that `reached` can tell when it is done.
  void launch_and_mark(int job);
  bool reached(int job) const { return !device_ || gpu::reached(marks_[job]); }

  /// Launches the last job, and all that the plan does after arrival, once.
  void finish();
  bool finished() const { return reached(jobs_.last()); }

  /// On the host, copies up to that much more of this rank's own part. False if none was left.
  bool copy_own(Index bytes) { return own_.step(bytes); }
  Index own_bytes() const { return own_.total_bytes(); }
  Index own_bytes_copied() const { return own_.bytes_done(); }
  template <class Visitor>
  void visit_addresses(const Visitor& visit) {
    own_.visit_addresses(visit);
  }

  /// Whether a peer's data may be written now. In an ordered plan, each peer in turn says when it
  /// has been `received`, and the rank's own part is copied when its turn comes.
  bool may_write(int peer) { return !plan.ordered || is_turn_of(peer); }
  void received() { ++turn_; }

  /// On the host: packs a whole leg into consecutive bytes.
  void pack(const Leg& leg, std::byte* to) const;
  /// The reverse, for a leg that has come with a header. That of a reduction stays where it is.
  void unpack(const Leg& leg, Span<std::byte> data);

  const Plan& plan;
  const HostEngine host;
  /// For a reduction that this rank combines: where each rank's term has arrived.
  SmallVector<const std::byte*, 8> terms;

 private:
  bool is_turn_of(int peer);
  void sum_rows() const;

  const Jobs& jobs_;
  SteppedCopies own_;
  std::unique_ptr<DeviceWork> device_;
  void* device_stream_ = nullptr;
  SmallVector<void*, 4> marks_;  ///< On a device, an event for each job.
  bool first_launched_ = false;
  bool last_launched_ = false;
  std::size_t turn_ = 0;
};

}  // namespace riffle::detail
