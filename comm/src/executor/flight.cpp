#include "comm/src/executor/flight.hpp"

#include <algorithm>
#include <mutex>

#include "core/src/arithmetic.hpp"
#include "core/src/kokkos_bridge.hpp"

namespace riffle::detail {
namespace {

/// Calls that differ almost always get different tags, so that their messages do not meet. Calls
/// that share one by chance still match in order, which is why collectives and point-to-point
/// calls, which have no order between them, never do.
int tag_for(const Facts& facts, const Call& call) {
  const Signature& signature = facts.signature();
  const std::uint64_t pairs = (static_cast<std::uint64_t>(call.group.highest_tag) + 1) / 2;
  return 2 * static_cast<int>(mix(signature.call, signature.shape) % pairs) +
         (call.sequence > 0 ? 1 : 0);
}

}  // namespace

template <class Body>
auto Flight::guarded(const Body& body) {
  GroupState& group = call.group;
  if (group.failure) {
    group.failure_seen = true;
    std::rethrow_exception(group.failure);
  }
  try {
    const DeviceGuard guard(call.memory == Memory::device ? group.device.ordinal : -1);
    return body();
  } catch (...) {
    if (!group.failure) fail();
    // Another task failed while this call waited, and MPI may still hold this call's buffers too.
    keep_tensors();
    abandon(shared_from_this());
    throw;
  }
}

void Flight::fail() {
  GroupState& group = call.group;
  const auto self = shared_from_this();
  if (ticket_) group.history.end(*ticket_, History::failed);
  keep_tensors();
  if (std::find(group.pending.begin(), group.pending.end(), self) == group.pending.end()) {
    group.pending.push_back(self);
  }
  try {
    rethrow_with(context(), text("\nrecent calls on this rank:\n", group.history.to_string()));
  } catch (...) {
    group.fail(std::current_exception());
    group.failure_seen = true;
    throw;
  }
}

template <class Done>
void Flight::poll_until(const Done& done) {
  for (Pacer pacer;;) {
    const Progress progress = done();
    if (progress == Progress::done) return;
    if (progress == Progress::moved) {
      pacer.progressed();
    } else if (pacer.idle()) {
      call.group.nudge_mpi();
      call.group.poll_pending();
      if (done_) return;
      watch(pacer.waited());
    }
  }
}

std::string Flight::context() const {
  return call.sequence == 0 ? call.context() : text(call.context(), " (call ", call.sequence, ")");
}

void Flight::count() {
  GroupState& group = call.group;
  if (std::exchange(counted_, true) || call.sequence == 0) return;
  group.sequence = call.sequence;
  if (!group.shared) return;
  group.shared->board(group.local_rank_of[group.rank])
      .latest.store(call.sequence, std::memory_order_release);
}

void Flight::keep_tensors() {
  if (call.in != nullptr && call.in != &kept_in_) call.in = &(kept_in_ = *call.in);
  if (call.out != nullptr && call.out != &kept_out_) call.out = &(kept_out_ = *call.out);
}

void Flight::start_agreements() {
  GroupState& group = call.group;
  const bool whole = call.whole_group && group.size > 1;
  const bool on_board = call.on_board();
  // Before the count, so that a peer which sees the count without an entry knows that none will
  // come.
  if (on_board) {
    std::optional<BoardAgreement::Pair> pair;
    if (const Peers* const peers = call.peers.get(); peers != nullptr && !peers->from.empty()) {
      pair = {&peers->outgoing.signature(), &peers->incoming.signature(), peers->from[0]};
    }
    in_group_ = std::make_unique<BoardAgreement>(group, call.facts.signature(), pair);
  }
  count();
  if (whole && !on_board)
    in_group_ = std::make_unique<ReducedAgreement>(group, call.facts.signature());
  if (!call.peers || on_board || agreed_) return;
  const Peers& peers = *call.peers;
  with_peers_ =
      std::make_unique<PeerAgreement>(group, call.sequence == 0 ? header_tag : neighbour_tag,
                                      PeerAgreement::Side{peers.to, &peers.outgoing.signature()},
                                      PeerAgreement::Side{peers.from, &peers.incoming.signature()});
}

void Flight::start_transfers() {
  GroupState& group = call.group;
  Plan& plan = call.plan;
  Context& context =
      context_.emplace(group, plan, call.stream, call.memory, call.async, call.timeout);
  context.send_tag = tag_for(call.peers ? call.peers->outgoing : call.facts, call);
  context.receive_tag = tag_for(call.peers ? call.peers->incoming : call.facts, call);
  if (call.memory == Memory::device && group.device.network) {
    transfers_[1] = group.device.network->start(context);
  } else if (plan.native) {
    transfers_[1] = start_mpi_collective(context, *plan.native);
  } else {
    // The ring needs both ends in a loop at once, which only a blocking collective promises.
    const bool ring = call.memory == Memory::host && !call.async && call.sequence > 0 &&
                      (plan.ordered ? group.all_share_memory() : group.shared != nullptr);
    if (ring && plan.sends.size() + plan.receives.size() > 0) transfers_[0] = start_ring(context);
    if (!ring || !group.all_share_memory()) transfers_[1] = start_messages(context, ring);
  }
}

void Flight::start() {
  guarded([&] {
    const Plan& plan = call.plan;
    ticket_ = call.group.history.begin({call.sequence, plan.bytes_out, plan.bytes_in,
                                        call.operation, call.memory, call.async, History::pending});
    if (call.memory == Memory::host && (call.in != nullptr || call.out != nullptr)) {
      fence_for_host(call.stream);
    }
    start_agreements();
    start_transfers();
    if (!call.async) return;
    keep_tensors();
    poll_until([&] {
      const Progress progress =
          transfers_[1]->posted() ? Progress::done : transfers_[1]->advance(false);
      return transfers_[1]->posted() ? Progress::done : progress;
    });
    call.group.pending.push_back(shared_from_this());
  });
}

bool Flight::check_verdict() {
  if (agreed_) return true;
  bool all = true;
  for (Agreement* agreement : {in_group_.get(), static_cast<Agreement*>(with_peers_.get())}) {
    if (agreement == nullptr) continue;
    if (!agreement->decided()) {
      all = false;
      continue;
    }
    const bool by_output =
        call.in == nullptr || (agreement != in_group_.get() && call.out != nullptr);
    const std::string difference = agreement->difference(by_output ? call.out : call.in);
    if (!difference.empty()) throw Mismatch(difference);
  }
  return agreed_ = all;
}

Progress Flight::advance() {
  if (done_) return Progress::done;
  if (!context_) return Progress::idle;
  Context& work = *context_;
  const bool agreed = check_verdict();
  if (data_error_) {
    if (agreed) std::rethrow_exception(data_error_);
    return Progress::idle;
  }
  bool moved = false;
  bool arrived = true;
  try {
    for (const std::unique_ptr<Transfer>& transfer : transfers_) {
      const Progress progress = transfer ? transfer->advance(agreed) : Progress::done;
      moved = moved || progress == Progress::moved;
      arrived = arrived && progress == Progress::done;
    }
  } catch (const TransportError&) {
    data_error_ = std::current_exception();
    return Progress::idle;
  }
  // This rank's own part fills the time in which there is nothing else to do.
  if (!moved && (arrived || !call.plan.ordered))
    moved = work.copy_own(arrived ? all_bytes : 1 << 18);
  if (!arrived || !agreed || (with_peers_ && !with_peers_->finished())) {
    return moved ? Progress::moved : Progress::idle;
  }
  work.copy_own(all_bytes);
  complete();
  return Progress::done;
}

void Flight::complete() {
  if (call.after != nullptr && with_peers_ && !call.peers->from.empty()) {
    call.after(call, with_peers_->heard());
  }
  done_ = true;
  if (ticket_) call.group.history.end(*ticket_, History::done);
  auto& pending = call.group.pending;
  if (call.async) pending.erase(std::find(pending.begin(), pending.end(), shared_from_this()));
}

void Flight::wait() {
  if (!done_) guarded([&] { poll_until([&] { return advance(); }); });
}

bool Flight::advance_without_waiting() {
  return done_ || guarded([&] {
           Progress progress = Progress::moved;
           for (; progress == Progress::moved; progress = advance()) {
           }
           return progress == Progress::done;
         });
}

bool Flight::test() {
  if (advance_without_waiting()) return true;
  const auto now = Pacer::Clock::now();
  const Seconds waited = now - first_idle_test_.value_or(now);
  if (!first_idle_test_) first_idle_test_ = now;
  // MPI may need several polls to notice what arrived long ago.
  while (waited > call.timeout && Pacer::Clock::now() - now < Seconds(0.05)) {
    if (advance_without_waiting()) return true;
  }
  guarded([&] { watch(waited); });
  return false;
}

bool Flight::hand_over(const Stream& stream) {
  const bool on_device = stream.fields().on_device || !stream.fields().threads;
  handed_over_ = !done_ && on_device && call.memory == Memory::device &&
                 guarded([&] { return transfers_[1]->order(device_stream(stream)); });
  return handed_over_;
}

bool Flight::poll_in_passing() {
  if (handed_over_) return advance_without_waiting();
  return agreed_ || guarded([&] { return check_verdict(); });
}

void Flight::wait_for(Agreement& agreement) {
  awaited_ = &agreement;
  guarded([&] {
    poll_until([&] {
      return agreement.decided() && agreement.finished() ? Progress::done : Progress::idle;
    });
  });
  awaited_ = nullptr;
}

void Flight::fail_with(const std::string& difference) {
  try {
    throw Mismatch(difference);
  } catch (...) {
    fail();
  }
}

void Flight::abandon(std::shared_ptr<Flight> flight) noexcept {
  if (flight->transfers_[0]) flight->transfers_[0]->cancel();
  if (mpi_is_running()) {
    for (const auto& agreement : flight->preliminaries_) agreement->cancel();
    if (flight->in_group_) flight->in_group_->cancel();
    if (flight->with_peers_) flight->with_peers_->cancel();
    if (flight->transfers_[1]) flight->transfers_[1]->cancel();
  }
  static auto& mutex = *new std::mutex;
  static auto& abandoned = *new std::vector<std::shared_ptr<Flight>>;
  const std::lock_guard lock(mutex);
  abandoned.push_back(std::move(flight));
}

}  // namespace riffle::detail
