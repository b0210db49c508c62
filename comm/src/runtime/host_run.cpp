#include "comm/src/runtime/host_run.hpp"

#include "core/src/kokkos_bridge.hpp"

namespace riffle::detail {
namespace {

/// How much of its own part a rank copies when it has nothing else to do: about 10 µs, after which
/// it looks for data again.
constexpr Index own_bytes_when_idle = Index{256} << 10;

}  // namespace

// NOLINTBEGIN(bugprone-unchecked-optional-access): a run has all that its path needs.
void HostRun::set_up(Mode mode) {
  const Call& call = *call_;
  const Schedule& schedule = *schedule_;
  const Path& path = schedule.path;
  Work& work = work_.emplace(call.plan, schedule.jobs, schedule.own, call.stream);
  if (call.memory == Memory::device) work.use_device(make_device_work(mode));
  if (path.kind == Path::two_rounds) {
    return add(group_.mpi.in_two_rounds(work, *schedule.native, path.direct, group_.host_pool));
  }
  if (path.kind != Path::legs) {
    const MpiTransport::Style style = path.kind == Path::mpi_blocking  ? MpiTransport::blocking
                                      : path.kind == Path::mpi_uniform ? MpiTransport::uniform
                                                                       : MpiTransport::alone;
    const MpiTransport::Manner manner{style, path.blocks && path.direct, call.timeout};
    return add(group_.mpi.by_collective(work, *schedule.native, manner, group_.host_pool));
  }
  if (call.plan.collective.reduces()) work.terms.assign(call.ranks(), nullptr);
  if (const Traffic& legs = schedule.eager; !legs.empty()) {
    add(group_.shared_transport->eagerly(work, comparison_->headers(), legs.sends, legs.receives));
  }
  if (const Traffic& legs = schedule.ring; !legs.empty()) {
    add(group_.shared_transport->by_ring(work, legs.sends, legs.receives, path.direct_read_bytes));
  }
  if (const Traffic& legs = schedule.piggybacks; !legs.empty()) {
    add(MpiTransport::by_piggyback(work, comparison_->messages(), legs.sends, legs.receives,
                                   group_.host_pool));
  }
  if (const Schedule::Messages* const messages = schedule.messages.get()) {
    add(group_.mpi.by_messages(work, *messages->out, *messages->in, messages->confirms_to,
                               messages->confirmed_by));
  }
}

void HostRun::start(const Occasion& occasion, bool async) {
  const Call& call = *call_;
  must_pack_first_ = call.plan.overwrites_inputs;
  if (call.memory == Memory::host && call.labels() != nullptr) fence_for_host(call.stream);
  const CallHeaders call_headers{occasion.stamp(call.identity.told().signature()),
                                 occasion.stamp(call.identity.expected().signature())};
  work_->begin(async);
  for (const auto& transfer : transfers()) transfer->begin(call_headers);
}

Progress HostRun::send_off() {
  for (const auto& transfer : transfers()) {
    if (const Progress progress = transfer->post(); progress != Progress::done) return progress;
  }
  must_pack_first_ = false;
  return Progress::done;
}

Progress HostRun::move(bool agreed) {
  if (must_pack_first_) return send_off() == Progress::idle ? Progress::idle : Progress::moved;
  bool moved = false;
  bool arrived = true;
  for (const auto& transfer : transfers()) {
    const Progress progress = transfer->advance(agreed);
    moved = moved || progress == Progress::moved;
    arrived = arrived && progress == Progress::done;
  }
  if (arrived && agreed) return Progress::done;
  // This rank's own part fills the time in which there is nothing else to do.
  if (!moved && (arrived || !call_->plan.ordered)) moved = work_->copy_own(own_bytes_when_idle);
  return moved ? Progress::moved : Progress::idle;
}

void HostRun::finish() {
  if (schedule_->messages && schedule_->path.direct) require_senders_stayed();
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
}

bool HostRun::has_finished() { return work_->finished(); }

// MPI may have read a peer's tensors after the peer had given up, and had changed them.
void HostRun::require_senders_stayed() {
  for (const Leg& leg : schedule_->messages->legs.receives) {
    if (!group_.connections.writes_to(leg.peer)) continue;
    if (const Notice* notice =
            group_.connections.statuses->notice_of(group_.nodes.local_rank_of[leg.peer])) {
      group_.connections.notices.give_up_for(*notice);
    }
  }
}

// A receive is posted before the sender's layout is known. Where it turns out to differ, the right
// bytes have arrived in the wrong order, and are put right here.
void HostRun::reorder_outputs(TensorOrders senders_orders) {
  const TensorOrders mine{call_->identity.expected().signature().header.tensor_orders};
  if (senders_orders.bits == mine.bits) return;
  for (std::size_t i = 0; i < call_->out->size(); ++i) {
    const ConstTensor& tensor = (*call_->out)[i];
    if (tensor.size() == 0 || mine.order(i, tensor) == senders_orders.order(i, tensor)) continue;
    const Region written(tensor, mine.order(i, tensor));
    const Region meant(tensor, senders_orders.order(i, tensor));
    const bool has_scratch = call_->reorder_scratch.data() != nullptr;
    const Pool::Lease lease = group_.host_pool.lease(has_scratch ? 0 : written.bytes);
    const Place scratch = Place::at((has_scratch ? call_->reorder_scratch : lease).data());
    work_->host.copy(
        {{Place::in(written), scratch, written.bytes}, {scratch, Place::in(meant), written.bytes}});
  }
}

// NOLINTEND(bugprone-unchecked-optional-access)

void HostRun::explain(Stall& stall) {
  if (!stall.has_verdict) return;
  for (const auto& transfer : transfers()) transfer->add_awaited(stall.ranks);
}

void HostRun::stop() noexcept {
  for (const auto& transfer : transfers()) transfer->cancel();
}

}  // namespace riffle::detail
