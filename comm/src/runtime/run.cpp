#include "comm/src/runtime/run.hpp"

#include "core/src/kokkos_bridge.hpp"

namespace riffle::detail {
namespace {

/// How much of its own part a rank copies when it has nothing else to do: about 10 µs, after which
/// it looks for data again.
constexpr Index own_bytes_when_idle = Index{256} << 10;
/// MPI may need several polls to notice what arrived long ago, so `test` goes on for this long
/// before it times out.
constexpr Seconds last_chance(0.05);
/// A run that nobody has waited for is ended in passing after this many later calls. Its letters
/// would otherwise hold up their queues, the shallowest of which has twice as many cells.
constexpr std::uint64_t calls_before_ending_in_passing = 8;

}  // namespace

Situation Run::situation_of(const Call& call, Mode mode) {
  return {call.plan.collective,
          call.memory,
          mode,
          !is_collective(call.operation),
          !call.identity.whole_group,
          call.plan.overwrites_inputs};
}

Path Run::path_for(const Call& call, Mode mode) {
  return choose_path(situation_of(call, mode), call.group.abilities);
}

Activity::Pointer<Run> Run::make(std::shared_ptr<Call> call, Mode mode) {
  Pointer<Run> run(new Run(std::move(call)));
  run->guarded([&] { run->make_schedule(mode); });
  return run;
}

// NOLINTBEGIN(bugprone-unchecked-optional-access): a run has all that its path needs.
void Run::make_schedule(Mode mode) {
  const Call& call = *call_;
  const Path path = path_for(call, mode);
  const Span<int> near = group_.shared ? Span<int>(group_.nodes.local_rank_of) : Span<int>();
  const Schedule& schedule = schedule_.emplace(call.plan, path, near, group_.pool(path.staging));
  Work& work = work_.emplace(call.plan, schedule.jobs, schedule.own, call.stream);
  if (call.memory == Memory::device) {
    work.use_device(*group_.device.resources, group_.device.stream.get(), mode != Mode::blocking);
  }
  if (call.plan.collective.reduces() && path.kind == Path::legs) {
    work.terms.assign(call.ranks(), nullptr);
  }
  comparison_ = &first_comparison_.emplace(group_.links, call.identity.audience());
  Letters& letters = comparison_->letters();

  std::unique_ptr<Transfer>* next = transfers_.data();
  const auto by_mpi_collective = [&](MpiTransport::Style style) {
    const MpiTransport::Manner manner{style, path.blocks && path.direct, call.timeout};
    *next = group_.mpi.by_collective(work, *schedule.native, manner, group_.host_pool);
  };
  const auto by_nccl = [&](std::unique_ptr<StreamTransfer> transfer) {
    on_stream_ = transfer.get();
    *next = std::move(transfer);
  };
  const auto& [parcels, ring] = std::tie(schedule.parcels, schedule.ring);
  const Schedule::Messages* const messages = schedule.messages.get();
  switch (path.kind) {
    case Path::mpi_blocking: return by_mpi_collective(MpiTransport::blocking);
    case Path::mpi_uniform: return by_mpi_collective(MpiTransport::uniform);
    case Path::mpi_alone: return by_mpi_collective(MpiTransport::alone);
    case Path::two_rounds:
      *next = group_.mpi.in_two_rounds(work, *schedule.native, path.direct, group_.host_pool);
      return;
    case Path::nccl_collective:
      return by_nccl(group_.device.network->by_collective(work, *schedule.native));
    case Path::nccl_legs:
      return by_nccl(group_.device.network->by_messages(work, *messages->out, *messages->in,
                                                        !is_collective(call.operation)));
    case Path::legs: break;
  }
  if (!parcels.empty()) {
    *next++ = group_.shared->transport.by_parcel(work, letters, parcels.sends, parcels.receives,
                                                 path.shortest_loan);
  }
  if (!ring.empty()) *next++ = group_.shared->transport.by_ring(work, ring.sends, ring.receives);
  if (const Traffic& legs = schedule.attachments; !legs.empty()) {
    *next++ = MpiTransport::by_attachment(work, comparison_->messages(), legs.sends, legs.receives);
  }
  if (messages == nullptr) return;
  *next = group_.mpi.by_messages(work, *messages->out, *messages->in, messages->confirms_to,
                                 messages->confirmed_by);
}

void Run::begin(std::uint64_t sequence, bool async) {
  guarded([&] {
    const Call& call = *call_;
    begin_as(sequence);
    ticket_ = group_.history.begin({sequence, call.plan.bytes_out, call.plan.bytes_in,
                                    call.operation, call.memory, call.mode, History::pending});
    phase_ = Phase::agreeing;
    // A stream keeps the order by itself.
    must_pack_first_ = call.plan.overwrites_inputs && on_stream_ == nullptr;
    if (call.memory == Memory::host && call.labels() != nullptr) fence_for_host(call.stream);
    const Occasion occasion{sequence};
    const Departure departure{occasion.stamp(call.identity.told().signature()),
                              occasion.stamp(call.identity.expected().signature())};
    comparison_->begin(occasion);
    work_->begin(async);
    for (auto* transfer = transfers_.data(); *transfer; ++transfer) (*transfer)->begin(departure);
    comparison_->post();
    if (!async) return;
    call_->keep_tensors();
    is_handed_over_ = false;
    idle_since_.reset();
  });
}

void Run::post(const std::shared_ptr<Run>& run) {
  run->guarded([&] {
    for (auto* transfer = run->transfers_.data(); *transfer; ++transfer) {
      run->poll_until([&] { return (*transfer)->post(); });
    }
    run->group_.pending.add(run);
    run->is_pending_ = true;
  });
}

Progress Run::judge(Comparison& comparison) {
  const Progress progress = comparison.listen();
  if (progress != Progress::done) return progress;
  if (const Difference* const difference = comparison.verdict().difference()) {
    begin_as(comparison.sequence());
    const bool by_output = difference->between_peers && call_->out != nullptr;
    throw Mismatch(describe_difference(comparison.account_of(difference->first),
                                       comparison.account_of(difference->second),
                                       by_output ? call_->out : call_->labels()));
  }
  comparison.require_no_quitter();
  return Progress::done;
}

bool Run::clear_backlog() {
  for (; !backlog_->empty(); backlog_->pop()) {
    if (judge(backlog_->oldest()) != Progress::done || !backlog_->oldest().delivered())
      return false;
  }
  return true;
}

Progress Run::listen() {
  if (backlog_ && !clear_backlog()) return Progress::idle;
  if (check_) {
    if (!check_->poll()) return Progress::idle;
    check_.reset();
  }
  const Progress progress = judge(*comparison_);
  if (progress != Progress::done) return progress;
  phase_ = Phase::moving;
  return Progress::moved;
}

Progress Run::pack() {
  for (auto* transfer = transfers_.data(); *transfer; ++transfer) {
    if (const Progress progress = (*transfer)->post(); progress != Progress::done) return progress;
  }
  must_pack_first_ = false;
  return Progress::moved;
}

Progress Run::move() {
  const bool agreed = phase_ == Phase::moving;
  if (data_error_) {
    if (agreed) std::rethrow_exception(data_error_);
    return Progress::idle;
  }
  bool moved = false;
  bool arrived = true;
  try {
    if (must_pack_first_) return pack();
    for (auto* transfer = transfers_.data(); *transfer; ++transfer) {
      const Progress progress = (*transfer)->advance(agreed);
      moved = moved || progress == Progress::moved;
      arrived = arrived && progress == Progress::done;
    }
  } catch (const TransportError&) {
    data_error_ = std::current_exception();
    return Progress::idle;
  }
  if (arrived && agreed) return Progress::done;
  // This rank's own part fills the time in which there is nothing else to do.
  if (!moved && (arrived || !call_->plan.ordered)) moved = work_->copy_own(own_bytes_when_idle);
  return moved ? Progress::moved : Progress::idle;
}

// MPI may have read a peer's tensors after the peer had given up, and had changed them.
void Run::require_lenders_stayed() {
  for (const Leg& leg : schedule_->messages->legs.receives) {
    if (!group_.links.writes_to(leg.peer)) continue;
    if (const Notice* notice =
            group_.links.board->notice_of(group_.nodes.local_rank_of[leg.peer])) {
      group_.links.notices.give_up_for(*notice);
    }
  }
}

void Run::finish() {
  if (schedule_->messages && schedule_->path.direct && on_stream_ == nullptr)
    require_lenders_stayed();
  work_->copy_own(all_bytes);
  if (schedule_->combiner) {
    work_->launch(Jobs::first);
    schedule_->combiner->combine(*work_);
  }
  comparison_->end();
  work_->finish();
  if (call_->identity.channel == Channel::point_to_point && !call_->identity.from.empty()) {
    reorder_outputs({comparison_->heard().tensor_orders});
  }
  phase_ = Phase::finishing;
}

Progress Run::step() {
  bool moved = false;
  if (phase_ == Phase::agreeing) moved = listen() == Progress::moved;
  if (phase_ == Phase::agreeing || phase_ == Phase::moving) {
    const Progress progress = move();
    if (progress != Progress::done) return moved ? Progress::moved : progress;
    finish();
  }
  if (phase_ == Phase::finishing) {
    if (!work_->finished() || !comparison_->delivered()) return Progress::idle;
    end();
  }
  return Progress::done;
}

void Run::end() {
  phase_ = Phase::idle;
  if (hand_over_) hand_over_->disarm();
  group_.history.end(ticket_, History::done);
  if (std::exchange(is_pending_, false)) group_.pending.remove(*this);
}

// A receive is posted before the sender's layout is known. Where it turns out to differ, the right
// bytes have arrived in the wrong order, and are put right here.
void Run::reorder_outputs(TensorOrders senders_orders) {
  const TensorOrders mine{call_->identity.expected().signature().header.tensor_orders};
  if (senders_orders.bits == mine.bits) return;
  for (std::size_t i = 0; i < call_->out->size(); ++i) {
    const ConstTensor& tensor = (*call_->out)[i];
    if (tensor.size() == 0 || mine.order(i, tensor) == senders_orders.order(i, tensor)) continue;
    const Region written(tensor, mine.order(i, tensor));
    const Region meant(tensor, senders_orders.order(i, tensor));
    const bool has_scratch = reorder_scratch_.data() != nullptr;
    const Pool::Lease lease = group_.host_pool.lease(has_scratch ? 0 : written.bytes);
    const Place scratch = Place::at((has_scratch ? reorder_scratch_ : lease).data());
    work_->host.copy(
        {{Place::in(written), scratch, written.bytes}, {scratch, Place::in(meant), written.bytes}});
  }
}

void Run::wait() {
  if (phase_ != Phase::idle) guarded([&] { poll_until([&] { return step(); }); });
}

void Run::wait(const Stream& stream) {
  const bool on_device = stream.fields().on_device || !stream.fields().threads;
  if (phase_ == Phase::idle || !on_device || on_stream_ == nullptr) return wait();
  guarded([&] {
    poll_until([&] { return on_stream_->queue(); });
    work_->lead(device_stream(stream));
    if (phase_ == Phase::idle) return;
    if (!hand_over_) hand_over_ = std::make_unique<HandOver>(call_->rank(), call_->ranks());
    hand_over_->begin(work_->last_mark(), group_.history, call_->timeout);
  });
  is_handed_over_ = true;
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
    if (group_.shared) group_.shared->mailbox.poll();
  });
  const auto now = Pacer::Clock::now();
  const auto waited = [&] { return Seconds(now - idle_since_.value_or(now)); };
  while (waited() > call_->timeout && Pacer::Clock::now() - now < last_chance) {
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

void Run::make_reusable(std::optional<TensorOrders> senders_orders) {
  guarded([&] {
    const Identity& identity = call_->identity;
    if (on_stream_ != nullptr) {
      backlog_ = std::make_unique<Backlog>(group_.links, identity.audience());
      hand_over_ = std::make_unique<HandOver>(call_->rank(), call_->ranks());
    } else if (identity.channel == Channel::point_to_point) {
      comparison_->letters().keep_in_step();
    }
    const bool may_reorder =
        identity.channel == Channel::point_to_point && !identity.from.empty() &&
        call_->memory == Memory::host &&
        (!senders_orders ||
         senders_orders->bits != identity.expected().signature().header.tensor_orders);
    Index largest = 0;
    for (std::size_t i = 0; may_reorder && i < call_->out->size(); ++i) {
      const ConstTensor& tensor = (*call_->out)[i];
      if (tensor.rank() > 1) largest = std::max(largest, tensor.size() * tensor.type().size);
    }
    reorder_scratch_ = group_.host_pool.lease(largest);
    host_threads(call_->stream);  // Finding the default ones allocates, the first time.
    work_->mark_uploads();
    poll_until([&] { return work_->finished() ? Progress::done : Progress::idle; });
  });
}

// The next run queues behind this one on the same stream, so only the verdict can be missing.
void Run::retire(bool next_is_async) {
  if (phase_ == Phase::idle) return;
  if (!next_is_async) return wait();
  bool is_settled = false;
  wait_until([&] {
    if (phase_ == Phase::agreeing) listen();
    is_settled = phase_ != Phase::agreeing && comparison_->delivered();
    return is_settled || !(check_ || backlog_->full());
  });
  if (phase_ == Phase::idle) return;
  if (!is_settled) comparison_ = &backlog_->push(*comparison_);
  end();
}

bool Run::do_all_block() {
  Board& board = group_.shared->board;
  board.will_block_in(group_.sequence + 1);
  begin_as(group_.begin_collective());
  bool all_block = true;
  guarded([&] {
    phase_ = Phase::asking;
    for (int rank = 0; rank < group_.nodes.size && all_block; ++rank) {
      poll_until([&] { return progress_of(board.has_begun(rank, sequence()), false); });
      all_block = board.blocks_in(rank, sequence());
    }
    phase_ = Phase::idle;
  });
  return all_block;
}

Activity::Stall Run::stall() {
  Stall found{phase_ != Phase::asking && phase_ != Phase::agreeing, {}};
  if (on_stream_ != nullptr && call_->identity.channel == Channel::point_to_point) {
    found.advice =
        "\nUnder NCCL a GPU's calls run one at a time, so a recv or send that is started before "
        "the "
        "call which its peer waits for can never end. Use send_recv, or record both in one "
        "prepare.";
  }
  if (phase_ == Phase::asking) {
    for (int rank = 0; rank < group_.nodes.size; ++rank) {
      if (!group_.shared->board.has_begun(rank, sequence())) found.ranks.push_back(rank);
    }
  } else if (check_) {
    check_->add_absent(found.ranks);
  } else if (phase_ == Phase::agreeing && comparison_->listen() != Progress::done) {
    comparison_->add_absent(found.ranks);
  } else {
    found.has_verdict = true;
    const Identity& identity = call_->identity;
    if (identity.ends) found.ranks.assign(identity.to.begin(), identity.to.end());
    // A stream does not say which of its peers it is waiting for.
    if (on_stream_ != nullptr && !identity.whole_group) {
      found.ranks.insert(found.ranks.end(), identity.from.begin(), identity.from.end());
    }
    for (auto* transfer = transfers_.data(); *transfer; ++transfer) {
      (*transfer)->add_awaited(found.ranks);
    }
  }
  return found;
}

void Run::overdue() {
  if (data_error_) std::rethrow_exception(data_error_);
  if (phase_ == Phase::agreeing) comparison_->overdue();
}

void Run::cancel(bool withdraw) noexcept {
  const Phase last = std::exchange(phase_, Phase::failed);
  if (hand_over_) hand_over_->disarm();
  if (check_) check_->abandon(withdraw);
  if (last == Phase::idle || last == Phase::asking) return;
  group_.history.end(ticket_, History::failed);
  comparison_->cancel(withdraw);
  for (; backlog_ && !backlog_->empty(); backlog_->pop()) backlog_->oldest().cancel(withdraw);
  for (auto* transfer = transfers_.data(); *transfer; ++transfer) (*transfer)->cancel();
}
// NOLINTEND(bugprone-unchecked-optional-access)

}  // namespace riffle::detail
