#include "comm/src/schedule/schedule.hpp"

#include "core/src/tuning.hpp"

namespace riffle::detail {

namespace {

/// Each rank starts at a different peer, so that none gets everybody's data at once: sends go to
/// me, me + 1, ..., and receives come from me, me - 1, ...
void stagger(Traffic& traffic, int me) {
  const auto start_at = [](Legs& legs, int rank) {
    const auto is_before = [&](const Leg& leg) { return leg.peer < rank; };
    std::rotate(legs.begin(), std::partition_point(legs.begin(), legs.end(), is_before),
                legs.end());
  };
  start_at(traffic.sends, me);
  start_at(traffic.receives, me + 1);
  std::reverse(traffic.receives.begin(), traffic.receives.end());
}

bool is_near(int peer, Span<int> local_rank_of) {
  return !local_rank_of.empty() && local_rank_of[peer] >= 0;
}

/// The peers on other nodes with which a message may be read from the sender's own tensor.
SmallVector<int, 2> confirmed_peers(const Wire& wire, const Path& path, Span<int> local_rank_of) {
  SmallVector<int, 2> peers;
  for (std::size_t i = 0; path.direct && i < wire.size(); ++i) {
    const Leg& leg = *wire[i].leg;
    const bool is_listed = !peers.empty() && peers.back() == leg.peer;
    if (!is_listed && !wire[i].is_joined && leg.bytes >= path.confirmed_bytes &&
        !is_near(leg.peer, local_rank_of)) {
      peers.push_back(leg.peer);
    }
  }
  return peers;
}

Index alignment_for(const Path& path) { return path.is_stream_run() ? nccl_alignment : 1; }

}  // namespace

[[gnu::always_inline]] inline void Schedule::deal(const Legs& legs, Legs Traffic::* side,
                                                  Span<int> local_rank_of) {
  for (const Leg& leg : legs) {
    for (int peer = leg.peer; peer < leg.peer + leg.peers; ++peer) {
      const Carrier carrier = path.relays(leg.bytes, peer)
                                  ? Carrier::relay
                                  : path.carrier(leg.bytes, is_near(peer, local_rank_of));
      if (carrier == Carrier::messages && !messages) messages = std::make_unique<Messages>();
      Traffic& traffic = carrier == Carrier::eager       ? eager
                         : carrier == Carrier::ring      ? ring
                         : carrier == Carrier::piggyback ? piggybacks
                         : carrier == Carrier::relay     ? relayed
                                                         : messages->legs;
      (traffic.*side).emplace_back(peer, 1, leg.first, leg.count, leg.bytes);
    }
  }
}

Schedule::Schedule(const Plan& planned, const Path& chosen, Span<int> local_rank_of, Pool& staging)
    : plan(planned), path(chosen) {
  const bool on_host = path.staging == Space::host;
  if (path.kind == Path::stages) {
    if (!plan.scan && plan.collective.kind == Collective::all_gather) own = plan.own;
    return;
  }
  if (!path.has_legs()) {
    native = std::make_unique<NativeBuffers>(plan, path.direct, alignment_for(path), staging);
    for (const Copy& copy : native->packs()) jobs.add(copy);
    jobs.close();
    for (const Copy& copy : native->unpacks()) jobs.add(copy);
    jobs.close();
    return;
  }
  const auto add_own = [&] {
    for (const Copy& copy : plan.own) jobs.add(copy);
  };
  if (on_host) {
    own = plan.own;
  } else {
    // Its transfer runs the kernels, so a device call has one even with nothing to send.
    messages = std::make_unique<Messages>();
    if (!plan.overwrites_inputs) add_own();
  }
  deal(plan.sends, &Traffic::sends, local_rank_of);
  deal(plan.receives, &Traffic::receives, local_rank_of);
  if (!plan.ordered && !plan.is_stage && plan.ranks > 2) {
    stagger(eager, plan.me);
    stagger(ring, plan.me);
    if (messages) stagger(messages->legs, plan.me);
  }
  if (plan.collective.reduces() && plan.own_to.bytes > 0) {
    combiner.emplace(plan, on_host, staging).add_packs(jobs);
  }
  if (messages) add_messages(local_rank_of, staging);
  if (jobs.count() == 0) jobs.close();
  if (combiner) combiner->add_unpacks(jobs);
  if (!on_host && plan.overwrites_inputs) add_own();
  jobs.close();
}

void Schedule::add_messages(Span<int> local_rank_of, Pool& staging) {
  const bool on_host = path.staging == Space::host;
  const Index message_bytes = path.kind == Path::stream_legs ? all_bytes
                              : on_host                      ? tuning().message_bytes
                                                             : tuning().staging_bytes;
  // Terms are combined where they land, and a transpose on the host needs many rows at a time.
  const bool lands_whole = plan.collective.reduces() || (on_host && plan.transposes);
  Wire::Options sending{true,         message_bytes,       path.direct,
                        path.bounded, alignment_for(path), on_host};
  const Legs& sends = messages->legs.sends;
  const auto is_far = [&](const Leg& leg) { return !is_near(leg.peer, local_rank_of); };
  if (!path.is_stream_run() && std::any_of(sends.begin(), sends.end(), is_far)) {
    sending.least_direct_leg = path.blocks ? path.confirmed_bytes : all_bytes;
  }
  Wire::Options receiving{false,
                          message_bytes,
                          path.direct && !lands_whole,
                          path.bounded && !lands_whole,
                          alignment_for(path),
                          on_host};
  Wire& out = messages->out.emplace(plan, messages->legs.sends, sending, staging);
  Wire& in = messages->in.emplace(plan, messages->legs.receives, receiving, staging);
  if (path.kind == Path::stream_legs) {
    out.add_copies(jobs);
    jobs.close();
    return in.add_copies(jobs);
  }
  messages->confirms_to = confirmed_peers(out, path, local_rank_of);
  messages->confirmed_by = confirmed_peers(in, path, local_rank_of);
  // The host packs a message at a time. A device packs all in one launch, unless they must also
  // cross to the host, which then overlaps sending them.
  const Index batch_bytes = on_host ? 0 : path.direct ? all_bytes : tuning().staging_bytes;
  out.add_batches(batch_bytes, jobs);
  if (jobs.count() == 0) jobs.close();
  lands_whole ? in.add_whole_legs(!plan.collective.reduces(), jobs)
              : in.add_batches(batch_bytes, jobs);
}

}  // namespace riffle::detail
