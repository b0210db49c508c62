#include "comm/src/runtime/run/host_pass.hpp"

#include "comm/src/transport/relay_transfer.hpp"

namespace riffle::detail {
namespace {

/// How much of its own part a rank copies when it has nothing else to do: about 10 µs, after which
/// it looks for data again.
constexpr Index own_bytes_when_idle = Index{256} << 10;

}  // namespace

// NOLINTBEGIN(bugprone-unchecked-optional-access): a schedule has all that its path needs.
HostPass::HostPass(GroupState& group, const Schedule& schedule, Comparison& comparison,
                   const Stream& stream, std::unique_ptr<DeviceWork> device, Relay* relay)
    : group_(group),
      schedule_(schedule),
      work_(schedule.plan, schedule.jobs, schedule.own, stream) {
  const Path& path = schedule.path;
  Pool& pool = group.host_pool;
  if (device) work_.use_device(std::move(device));
  if (path.kind == Path::uniform) {
    add(MpiTransport::by_reduction(work_, comparison.reduction(), *schedule.native, pool));
  }
  if (schedule.combiner) work_.terms.assign(schedule.plan.ranks, nullptr);
  if (const Traffic& legs = schedule.relayed; !legs.empty()) {
    add(by_relay(work_, *relay, legs.sends, legs.receives, pool));
  }
  if (const Schedule::Messages* const messages = schedule.messages.get()) {
    add(group.mpi.by_messages(work_, *messages->out, *messages->in, messages->confirms_to,
                              messages->confirmed_by));
    messages_ = transfers_.at(transfer_count_ - 1).get();
  }
  if (const Traffic& legs = schedule.eager; !legs.empty()) {
    add(group.shared_transport->eagerly(work_, comparison.headers(), legs.sends, legs.receives));
  }
  if (const Traffic& legs = schedule.ring; !legs.empty()) {
    add(group.shared_transport->by_ring(work_, legs.sends, legs.receives));
  }
  if (const Traffic& legs = schedule.piggybacks; !legs.empty()) {
    add(MpiTransport::by_piggyback(work_, comparison.messages(), legs.sends, legs.receives, pool));
  }
}

void HostPass::begin(const CallHeaders& call_headers, bool async) {
  must_pack_first_ = schedule_.plan.overwrites_inputs;
  work_.begin(async);
  for (const auto& transfer : transfers()) transfer->begin(call_headers);
}

void HostPass::send_long_legs() {
  while (messages_ != nullptr && messages_->post() == Progress::moved) {
  }
}

Progress HostPass::send_off() {
  for (const auto& transfer : transfers()) {
    if (const Progress progress = transfer->post(); progress != Progress::done) return progress;
  }
  must_pack_first_ = false;
  return Progress::done;
}

Progress HostPass::move(bool agreed) {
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
  if (!moved && (arrived || !schedule_.plan.ordered)) moved = work_.copy_own(own_bytes_when_idle);
  return moved ? Progress::moved : Progress::idle;
}

void HostPass::finish() {
  if (schedule_.messages && schedule_.path.direct) require_senders_stayed();
  work_.copy_own(all_bytes);
  if (schedule_.path.kind == Path::stages) return;
  if (schedule_.combiner) {
    work_.launch(Jobs::first);
    schedule_.combiner->combine(work_);
  }
  work_.finish();
}
// NOLINTEND(bugprone-unchecked-optional-access)

// MPI may have read a peer's tensors after the peer had given up, and had changed them.
void HostPass::require_senders_stayed() const {
  Connections& connections = group_.connections;
  for (const Leg& leg : schedule_.messages->legs.receives) {
    if (!connections.writes_to(leg.peer)) continue;
    if (const Notice* notice =
            connections.statuses->notice_of(group_.nodes.local_rank_of[leg.peer])) {
      connections.notices.give_up_for(*notice);
    }
  }
}

void HostPass::add_awaited(std::vector<int>& ranks) const {
  for (const auto& transfer : transfers()) transfer->add_awaited(ranks);
}

void HostPass::cancel() noexcept {
  for (const auto& transfer : transfers()) transfer->cancel();
}

}  // namespace riffle::detail
