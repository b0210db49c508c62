#pragma once

#include <optional>

#include "comm/src/agreement/comparison.hpp"
#include "comm/src/plan/addresses.hpp"
#include "comm/src/runtime/run/checked_call.hpp"
#include "comm/src/runtime/run/completion.hpp"
#include "comm/src/runtime/run/staged_pass.hpp"
#include "comm/src/schedule/schedule.hpp"

namespace riffle::detail {

class StreamTask;

/// Passes over one schedule of a call: once for a plain call, and again and again for a prepared
/// one. This is what a `HostRun` and a `StreamTask` share: comparing ranks, and being waited for.
///
/// `begin` tells the other ranks of the call, and starts to move its data. After that, `step` does
/// a bounded amount of work and never blocks. It is called by whoever is waiting, and now and then
/// by the group on behalf of a run that nobody is waiting for yet.
///
/// Data moves while the ranks' signatures are still being compared, but only where a difference can
/// do no harm. A run ends only after the verdict, so one that ends has the right data.
class Run : public PendingActivity, public Completion {
 public:
  /// Chooses the path, and makes the schedule and the kind of run that it needs. One that `blocks`
  /// can only be waited for at once.
  static Pointer<Run> make(std::shared_ptr<Call> call, bool blocks);
  /// Whether a prepared call has a faster way for `run()` than the one that `start()` can take.
  static bool gains_from_blocking(const Call& call);

  /// A run that does not block must `post` before its caller goes on. The rest is as in an
  /// `Invocation`.
  void begin(std::uint64_t sequence, bool async, bool is_started = false);
  /// Before `begin`: a check of the call that has not ended, and that the verdict must wait for.
  void follow(Pointer<CheckedCall> check) { check_ = std::move(check); }
  /// Returns once peers can finish with no more calls from this rank. The group then keeps the
  /// run until it ends.
  static void post(const std::shared_ptr<Run>& run);

  void wait() final;
  void wait(const Stream& /*stream*/) override { wait(); }
  bool advance_without_waiting() final;
  bool test() final;
  std::string context() const final { return describe(); }
  void poll_in_passing() final;
  /// For a plain call that has begun, and that is to have a task.
  void claim_tensors() { claim_.emplace(*call_).hold(); }
  void release_tensors() noexcept final { claim_.reset(); }

  bool is_idle() const { return phase_ == Phase::idle; }
  /// Null for a host run.
  virtual StreamTask* as_stream_task() { return nullptr; }
  /// False if it holds addresses that cannot be changed, as the tables of a device do.
  virtual bool visit_addresses(const AddressVisitor& /*visitor*/) { return false; }

 protected:
  enum class Phase : std::uint8_t {
    idle,       ///< Not begun, or ended.
    agreeing,   ///< The verdict is not in. Data moves where that is safe without it.
    moving,     ///< The ranks agree, and data is under way.
    finishing,  ///< All has arrived, and the last kernels and signatures are on their way.
    failed
  };

  explicit Run(std::shared_ptr<Call> call) : PendingActivity(std::move(call)) {}

  // What a kind of run does, in the order in which it happens. None of these blocks.
  /// Once, when the schedule and the comparison have been made.
  virtual void set_up(bool blocks) = 0;
  virtual void start(bool async) = 0;
  /// For `post`. Done once peers need no more calls from this rank.
  virtual Progress send_off() = 0;
  /// Done once the ranks have agreed, and all data has arrived.
  virtual Progress move(bool agreed) = 0;
  virtual void finish() = 0;
  virtual bool has_finished() = 0;
  /// Adds what it knows of whom it is waiting for.
  virtual void explain(Stall& stall) = 0;
  /// After a failure.
  virtual void stop() noexcept = 0;

  std::unique_ptr<DeviceWork> make_device_work(bool blocks) const;
  /// Goes on to `moving` once the ranks agree. Throws if they do not.
  Progress listen();
  /// Whether all that this rank has said is on its way.
  bool has_delivered();
  void end();

  std::optional<Schedule> schedule_;
  std::optional<Comparison> comparison_;
  std::unique_ptr<StagedPass> stages_;  ///< Null unless the ranks agree in stages.
  Phase phase_ = Phase::idle;
  /// Whether a stream waits for it in its caller's place.
  bool is_handed_over_ = false;

 private:
  void make_comparison();
  Progress step();
  Progress move_data();
  Stall stall() final;
  void inquire() final;
  void overdue() final;
  void cancel(bool withdraw) noexcept final;

  Pointer<CheckedCall> check_;
  std::optional<Claim> claim_;
  std::uint64_t ticket_ = 0;
  /// An error in the data is most likely a symptom, so it waits a while for the verdict.
  std::exception_ptr data_error_;
  /// When `test` last found that it had moved, or first found that it had not.
  std::optional<Backoff::Clock::time_point> idle_since_;
};

}  // namespace riffle::detail
