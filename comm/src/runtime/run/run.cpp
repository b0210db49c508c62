#include "comm/src/runtime/run/run.hpp"

#include "comm/src/runtime/run/host_run.hpp"
#include "comm/src/runtime/stream/stream_task.hpp"

namespace riffle::detail {
namespace {

/// MPI may need several polls to notice what arrived long ago, so `test` goes on for this long
/// before it times out.
constexpr Seconds last_chance(0.05);
/// A run that nobody has waited for is ended in passing after this many later calls. Its entries
/// would otherwise hold up their queues.
constexpr std::uint64_t calls_before_ending_in_passing = 8;

CallTraits::Scope scope_of(const Call& call) {
  if (!is_collective(call.operation)) return CallTraits::point_to_point;
  if (!call.identity.whole_group) return CallTraits::neighbours;
  if (call.identity.ends) return CallTraits::with_peers;
  return call.operation == Operation::barrier ? CallTraits::barrier : CallTraits::whole_group;
}

Path path_for(const Call& call, bool blocks) {
  const Plan& plan = call.plan;
  return choose_path(
      {plan.collective, call.memory, scope_of(call), blocks, call.mode == Mode::prepared,
       plan.scan || call.sweeps, plan.overwrites_inputs, call.lattice ? &*call.lattice : nullptr,
       call.operation == Operation::copy_boxes || call.operation == Operation::copy_boxes_back},
      call.group.abilities);
}

using Peers = SmallVector<int, 8>;

/// They ascend.
Peers peers_of_legs(std::initializer_list<const Legs*> sides) {
  Peers peers;
  for (const Legs* legs : sides) {
    for (const Leg& leg : *legs) {
      for (int i = 0; i < leg.peers; ++i) peers.push_back(leg.peer + i);
    }
  }
  std::sort(peers.begin(), peers.end());
  peers.truncate(std::unique(peers.begin(), peers.end()));
  return peers;
}

}  // namespace

bool Run::gains_from_blocking(const Call& call) {
  if (call.memory != Memory::host) return false;
  const Path path = path_for(call, true);
  const auto takes_ring = [&](const Leg& leg) {
    return path.carrier(leg.bytes, true) == Carrier::ring;
  };
  return path.agreement == Path::in_stages ||
         std::any_of(call.plan.sends.begin(), call.plan.sends.end(), takes_ring) ||
         std::any_of(call.plan.receives.begin(), call.plan.receives.end(), takes_ring);
}

// NOLINTBEGIN(bugprone-unchecked-optional-access): `make` gives every run its comparison.
Activity::Pointer<Run> Run::make(std::shared_ptr<Call> call, bool blocks) {
  const Path path = path_for(*call, blocks);
  Pointer<Run> run(path.is_stream_run() ? static_cast<Run*>(new StreamTask(std::move(call)))
                                        : new HostRun(std::move(call)));
  run->guarded([&] {
    GroupState& group = run->group_;
    run->schedule_.emplace(run->call_->plan, path, group.sharing_ranks(), group.pool(path.staging));
    run->make_comparison();
    if (path.agreement == Path::in_stages) {
      run->stages_ = std::make_unique<StagedPass>(
          *run->call_, path.kind == Path::stages ? StagedPass::plans : StagedPass::parcels);
    }
    run->set_up(blocks);
    if (run->call_->mode == Mode::prepared) run->comparison_->make_persistent();
  });
  return run;
}

void Run::make_comparison() {
  const Identity& identity = call_->identity;
  const Path::Agreement agreement = schedule_->path.agreement;
  Participants participants =
      identity.participants(agreement == Path::with_everyone  ? Participants::everyone
                            : agreement == Path::by_reduction ? Participants::reduction
                                                              : Participants::listed);
  participants.with_facts = identity.ends || call_->mode == Mode::async;
  Peers to;
  Peers from;
  if (agreement == Path::with_partners) {
    participants.to = participants.from = to =
        peers_of_legs({&call_->plan.sends, &call_->plan.receives});
    participants.told = participants.expected = participants.common;
  } else if (schedule_->path.lattice != nullptr) {
    // The stages do not cover the legs that go straight.
    const Schedule& s = *schedule_;
    const Traffic none;
    const Traffic& messages = s.messages ? s.messages->legs : none;
    participants.to = to =
        peers_of_legs({&s.eager.sends, &s.ring.sends, &s.piggybacks.sends, &messages.sends});
    participants.from = from = peers_of_legs(
        {&s.eager.receives, &s.ring.receives, &s.piggybacks.receives, &messages.receives});
  } else if (agreement >= Path::in_stages && !identity.ends) {
    // A payload needs an entry to go with.
    participants.to = to = peers_of_legs({&schedule_->eager.sends});
    participants.from = from = peers_of_legs({&schedule_->eager.receives});
  }
  comparison_.emplace(group_.connections, participants);
}

std::unique_ptr<DeviceWork> Run::make_device_work(bool blocks) const {
  return std::make_unique<DeviceWork>(call_->plan, schedule_->jobs, call_->stream,
                                      *group_.device.resources, group_.device.stream.get(),
                                      !blocks);
}

void Run::begin(std::uint64_t sequence, bool async, bool is_started) {
  guarded([&] {
    begin_as({sequence, Purpose::moving, is_started});
    if (call_->note_run) call_->note_run(*call_);
    ticket_ = add_to_history();
    phase_ = Phase::agreeing;
    if (sequence == 0)
      group_.unreceived += size_of(call_->identity.to) - size_of(call_->identity.from);
    comparison_->begin(invocation());
    start(async);
    comparison_->post();
    if (stages_) stages_->begin(invocation());
    note_for_inquiries();  // It costs nothing while the headers are on their way.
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
  Progress progress = comparison.listen();
  if (progress == Progress::done) {
    if (const Difference* const difference = comparison.verdict().difference()) {
      const bool by_output = difference->between_peers && call_->out != nullptr;
      const Tensors* const labels = call_->labels();
      throw Mismatch(comparison.explain(by_output ? call_->out : labels));
    }
    comparison.require_no_quitter();
  }
  if (stages_) progress = both(progress, stages_->advance());
  if (progress != Progress::done) return progress;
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
    comparison_->end();
    if (stages_) stages_->end();
    phase_ = Phase::finishing;
  }
  if (phase_ == Phase::finishing) {
    if (!has_finished() || !has_delivered()) return Progress::idle;
    end();
  }
  return Progress::done;
}

bool Run::has_delivered() { return comparison_->delivered() && (!stages_ || stages_->delivered()); }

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
  if (group_.shared) guarded([&] { group_.shared->queues.poll(); });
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
  } else if (phase_ == Phase::agreeing && (stages_ || comparison_->listen() != Progress::done)) {
    comparison_->add_absent(found.ranks);
  } else {
    found.has_verdict = true;
    const Identity& identity = call_->identity;
    if (identity.ends) found.ranks.assign(identity.to.begin(), identity.to.end());
  }
  if (phase_ == Phase::finishing) comparison_->add_undelivered(found.ranks);
  if (stages_) stages_->add_awaited(found.ranks);
  explain(found);
  return found;
}

void Run::inquire() { comparison_->inquire(); }

void Run::overdue() {
  if (data_error_) std::rethrow_exception(data_error_);
}

void Run::cancel(bool withdraw) noexcept {
  const Phase last = std::exchange(phase_, Phase::failed);
  if (check_) check_->abandon(withdraw);
  if (last == Phase::idle) return;
  group_.history.end(ticket_, History::failed);
  comparison_->cancel(withdraw);
  if (stages_) stages_->cancel(withdraw);
  stop();
}
// NOLINTEND(bugprone-unchecked-optional-access)

}  // namespace riffle::detail
