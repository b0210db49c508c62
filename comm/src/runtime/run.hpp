#pragma once

#include <array>
#include <optional>

#include "comm/src/agreement/backlog.hpp"
#include "comm/src/runtime/checked_call.hpp"
#include "comm/src/runtime/completion.hpp"
#include "comm/src/runtime/hand_over.hpp"
#include "comm/src/schedule/schedule.hpp"

namespace riffle::detail {

/// Passes over one schedule of a call: once for a plain call, and again and again for a prepared
/// one.
///
/// `begin` tells the other ranks of the call, and starts its transfers. After that, `step` does a
/// bounded amount of work and never blocks. It is called by whoever is waiting, and now and then by
/// the group on behalf of a run that nobody is waiting for yet.
///
/// Data moves while the ranks' signatures are still being compared, but only where a difference can
/// do no harm. A run ends only after the verdict, so one that ends has the right data.
class Run final : public Activity, public Completion {
 public:
  /// Chooses the path for that mode, and makes the schedule.
  static Pointer<Run> make(std::shared_ptr<Call> call, Mode mode);
  static Situation situation_of(const Call& call, Mode mode);
  static Path path_for(const Call& call, Mode mode);

  /// A run that does not block must `post` before its caller goes on.
  void begin(std::uint64_t sequence, bool async);
  /// Before `begin`: a check of the call that has not ended, and that the verdict must wait for.
  void follow(Pointer<CheckedCall> check) { check_ = std::move(check); }
  /// Returns once peers can finish with no more calls from this rank. The group then keeps the
  /// run until it ends.
  static void post(const std::shared_ptr<Run>& run);
  /// Its transfer, if that runs on a GPU stream; else null.
  StreamTransfer* on_stream() const { return on_stream_; }

  void wait() override;
  void wait(const Stream& stream) override;
  bool advance_without_waiting() override;
  bool test() override;
  std::string context() const override { return describe(); }

  bool is_idle() const { return phase_ == Phase::idle; }
  /// For a group that is busy with something else.
  void poll_in_passing();

  // For prepared calls.
  /// Gets all that a run could need. `senders_orders` is what the source of a `recv` reported.
  void make_reusable(std::optional<TensorOrders> senders_orders);
  /// Ends a run that was handed over to a stream, so that it can begin again.
  void retire(bool next_is_async);
  /// Says that this rank will block in the next collective, and numbers it. True if all ranks will.
  bool do_all_block();

  std::size_t place_among_pending = 0;

 private:
  enum class Phase : std::uint8_t {
    idle,       ///< Not begun, or ended.
    asking,     ///< Finding out whether all ranks block.
    agreeing,   ///< The verdict is not in. Transfers do what is safe without it.
    moving,     ///< The ranks agree, and transfers are under way.
    finishing,  ///< All has arrived, and the last kernels and signatures are on their way.
    failed
  };

  explicit Run(std::shared_ptr<Call> call) : Activity(std::move(call)) {}

  void make_schedule(Mode mode);
  Progress step();
  Progress listen();
  /// Done once the ranks agree. Throws if they do not.
  Progress judge(Comparison& comparison);
  bool clear_backlog();
  Progress pack();
  Progress move();
  void require_lenders_stayed();
  void finish();
  void end();
  void reorder_outputs(TensorOrders senders_orders);
  Stall stall() override;
  void overdue() override;
  void cancel(bool withdraw) noexcept override;

  std::optional<Schedule> schedule_;
  std::optional<Work> work_;
  std::optional<Comparison> first_comparison_;
  Comparison* comparison_ = nullptr;  ///< That one, or one of the backlog's.
  std::unique_ptr<Backlog> backlog_;  ///< For a prepared call on a stream.
  /// At most one for each `Carrier`, and then nulls.
  std::array<std::unique_ptr<Transfer>, 5> transfers_;
  StreamTransfer* on_stream_ = nullptr;
  std::unique_ptr<HandOver> hand_over_;
  Pointer<CheckedCall> check_;
  Pool::Lease reorder_scratch_;

  Phase phase_ = Phase::idle;
  bool must_pack_first_ = false;
  bool is_pending_ = false;
  bool is_handed_over_ = false;
  std::uint64_t ticket_ = 0;
  /// An error in the data is most likely a symptom, so it waits a while for the verdict.
  std::exception_ptr data_error_;
  /// When `test` last found that it had moved, or first found that it had not.
  std::optional<Pacer::Clock::time_point> idle_since_;
};

}  // namespace riffle::detail
