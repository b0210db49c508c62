#include "comm/src/runtime/run.hpp"

#include "comm/src/runtime/host_run.hpp"
#include "comm/src/runtime/stream_task.hpp"

namespace riffle::detail {
namespace {

/// MPI may need several polls to notice what arrived long ago, so `test` goes on for this long
/// before it times out.
constexpr Seconds last_chance(0.05);
/// A run that nobody has waited for is ended in passing after this many later calls. Its entries
/// would otherwise hold up their queues, the shallowest of which has twice as many cells.
constexpr std::uint64_t calls_before_ending_in_passing = 8;

}  // namespace

Situation Run::situation_of(const Call& call, Mode mode) {
  return {call.plan.collective,
          call.memory,
          mode,
          !is_collective(call.operation),
          !call.identity.whole_group,
          call.plan.overwrites_inputs,
          call.plan.converges || call.plan.ordered,
          call.plan.bytes_out,
          call.plan.bytes_in,
          call.plan.own_to.bytes};
}

Path Run::path_for(const Call& call, Mode mode) {
  return choose_path(situation_of(call, mode), call.group.abilities);
}

// NOLINTBEGIN(bugprone-unchecked-optional-access): `make` gives every run its comparison.
Activity::Pointer<Run> Run::make(std::shared_ptr<Call> call, Mode mode) {
  const Path path = path_for(*call, mode);
  Pointer<Run> run(path.is_stream_run() ? static_cast<Run*>(new StreamTask(std::move(call)))
                                        : new HostRun(std::move(call)));
  run->guarded([&] {
    GroupState& group = run->group_;
    const Span<int> near = group.shared ? Span<int>(group.nodes.local_rank_of) : Span<int>();
    run->schedule_.emplace(run->call_->plan, path, near, group.pool(path.staging));
    run->comparison_.emplace(group.connections, run->call_->identity.audience());
    run->set_up(mode);
    if (mode == Mode::prepared) run->comparison_->make_persistent();
  });
  return run;
}

std::unique_ptr<DeviceWork> Run::make_device_work(Mode mode) const {
  return std::make_unique<DeviceWork>(call_->plan, schedule_->jobs, call_->stream,
                                      *group_.device.resources, group_.device.stream.get(),
                                      mode != Mode::blocking);
}

void Run::begin(std::uint64_t sequence, bool async) {
  guarded([&] {
    begin_as(sequence);
    if (call_->note_run) call_->note_run(*call_);
    ticket_ = group_.history.begin(entry_for_history());
    phase_ = Phase::agreeing;
    if (sequence == 0)
      group_.unreceived += size_of(call_->identity.to) - size_of(call_->identity.from);
    const Occasion occasion{sequence};
    comparison_->begin(occasion);
    start(occasion, async);
    comparison_->post();
    if (!async) return;
    call_->keep_tensors();
    is_handed_over_ = false;
    idle_since_.reset();
  });
}

void Run::post(const std::shared_ptr<Run>& run) {
  run->guarded([&] {
    run->poll_until([&] { return run->send_off(); });
    run->group_.pending.add(run);
  });
}

Progress Run::listen() {
  if (check_) {
    if (!check_->poll()) return Progress::idle;
    check_.reset();
  }
  Comparison& comparison = *comparison_;
  const Progress progress = comparison.listen();
  if (progress != Progress::done) return progress;
  if (const Difference* const difference = comparison.verdict().difference()) {
    const bool by_output = difference->between_peers && call_->out != nullptr;
    throw Mismatch(describe_difference(comparison.account_of(difference->first),
                                       comparison.account_of(difference->second),
                                       by_output ? call_->out : call_->labels()));
  }
  comparison.require_no_quitter();
  phase_ = Phase::moving;
  return Progress::moved;
}

Progress Run::move_data() {
  const bool agreed = phase_ == Phase::moving;
  if (!data_error_) {
    try {
      return move(agreed);
    } catch (const TransportError&) {
      data_error_ = std::current_exception();
    }
  }
  if (agreed) std::rethrow_exception(data_error_);
  return Progress::idle;
}

Progress Run::step() {
  bool moved = false;
  if (phase_ == Phase::agreeing) moved = listen() == Progress::moved;
  if (phase_ == Phase::agreeing || phase_ == Phase::moving) {
    const Progress progress = move_data();
    if (progress != Progress::done) return moved ? Progress::moved : progress;
    finish();
    phase_ = Phase::finishing;
  }
  if (phase_ == Phase::finishing) {
    if (!has_finished() || !comparison_->delivered()) return Progress::idle;
    end();
  }
  return Progress::done;
}

void Run::end() {
  phase_ = Phase::idle;
  group_.history.end(ticket_, History::done);
  if (place_among_pending != nowhere) group_.pending.remove(*this);
}

void Run::wait() {
  if (phase_ != Phase::idle) guarded([&] { poll_until([&] { return step(); }); });
}

bool Run::advance_without_waiting() {
  return phase_ == Phase::idle || guarded([&] {
           Progress progress = step();
           if (progress == Progress::moved) idle_since_.reset();
           while (progress == Progress::moved) progress = step();
           return progress == Progress::done;
         });
}

bool Run::test() {
  if (advance_without_waiting()) return true;
  guarded([&] {
    nudge_mpi(group_.control.get());
    if (group_.shared) group_.shared->queues.poll();
  });
  const auto now = Backoff::Clock::now();
  const auto waited = [&] { return Seconds(now - idle_since_.value_or(now)); };
  while (waited() > call_->timeout && Backoff::Clock::now() - now < last_chance) {
    if (advance_without_waiting()) return true;
  }
  guarded([&] { watch(waited()); });
  if (!idle_since_) idle_since_ = now;
  return false;
}

void Run::poll_in_passing() {
  if (is_handed_over_ || group_.history.count() - ticket_ > calls_before_ending_in_passing) {
    advance_without_waiting();
  } else if (phase_ == Phase::agreeing) {
    guarded([&] { return listen(); });
  }
}

Activity::Stall Run::stall() {
  Stall found{phase_ != Phase::agreeing, {}};
  if (check_) {
    check_->add_absent(found.ranks);
  } else if (phase_ == Phase::agreeing && comparison_->listen() != Progress::done) {
    comparison_->add_absent(found.ranks);
  } else {
    found.has_verdict = true;
    const Identity& identity = call_->identity;
    if (identity.ends) found.ranks.assign(identity.to.begin(), identity.to.end());
  }
  if (phase_ == Phase::finishing) comparison_->add_undelivered(found.ranks);
  explain(found);
  return found;
}

void Run::late() { comparison_->remind(); }

void Run::overdue() {
  if (data_error_) std::rethrow_exception(data_error_);
  comparison_->overdue();
}

void Run::cancel(bool withdraw) noexcept {
  const Phase last = std::exchange(phase_, Phase::failed);
  if (check_) check_->abandon(withdraw);
  if (last == Phase::idle) return;
  group_.history.end(ticket_, History::failed);
  comparison_->cancel(withdraw);
  stop();
}
// NOLINTEND(bugprone-unchecked-optional-access)

}  // namespace riffle::detail
