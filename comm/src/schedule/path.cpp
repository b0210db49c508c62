#include "comm/src/schedule/path.hpp"

#include "comm/src/agreement/channels/header_messages.hpp"
#include "comm/src/node/queues.hpp"
#include "comm/src/stages/itineraries.hpp"
#include "comm/src/transport/native_buffers.hpp"
#include "core/src/arithmetic.hpp"
#include "core/src/tuning.hpp"

namespace riffle::detail {
namespace {

/// The longest leg of which two calls' worth, to that many peers, fit in a store.
Index share_of(Index store_bytes, int peers) { return store_bytes / 2 / std::max(peers, 1); }

Index small_eager_bytes(const Abilities& group) {
  const Index small = tuning().small_bytes;
  if (2 * small * group.sharing_ranks <= Queues::small_store_bytes) return small;
  return std::min(small, share_of(Queues::small_store_bytes, group.sharing_ranks - 1));
}

Index large_eager_bytes(const Abilities& group) {
  const int peers = std::min(group.sharing_ranks - 1, tuning().eager_peers);
  const Index share = std::min(share_of(group.store_bytes, peers), tuning().mpi_count);
  return std::max(share, small_eager_bytes(group));
}

bool is_among_all(const CallTraits& call) { return call.scope <= CallTraits::with_peers; }

bool shares_memory(const CallTraits& call, const Abilities& group) {
  return call.memory == Memory::host && group.one_node();
}

/// In one round, every rank reads every other rank's term.
bool reduces_in_one_round(const CallTraits& call, const Abilities& group) {
  const Index terms = group.ranks - 1;
  const Index bytes = call.collective.bytes;
  if (!call.blocks) {
    return group.is_small() ||
           (shares_memory(call, group) && bytes <= large_eager_bytes(group) / terms);
  }
  // Between two ranks, one round moves no more than two. It only needs more room.
  Index most = tuning().one_round_bytes;
  if (group.ranks == 2 && shares_memory(call, group)) {
    most = std::min(tuning().pair_round_bytes, large_eager_bytes(group));
  } else if (group.ranks == 2 && call.is_prepared) {
    most = tuning().pair_round_bytes;
  }
  return group.is_small() && bytes <= most / terms;
}

/// For a call that blocks, on the host.
bool is_better_in_stages(const CallTraits& call, const Abilities& group) {
  const Collective& collective = call.collective;
  if (call.has_own_stages || !collective.knows_all_parts()) return call.has_own_stages;
  if (collective.kind == Collective::all_reduce || collective.kind == Collective::reduce) {
    return group.has_stages() || !reduces_in_one_round(call, group);
  }
  // Long data is packed into shared memory once, and all read it there.
  const bool is_broadcast = collective.kind == Collective::broadcast;
  const bool is_long = is_broadcast ? collective.bytes > tuning().whole_term_bytes
                                    : collective.bytes / group.ranks >= tuning().long_part_bytes;
  if (group.one_node() && is_long) return false;
  return group.has_stages() || (is_broadcast && is_long && group.ranks > 3);
}

/// For one that has no stages, because it may not block, or because its data is on a device.
bool is_better_in_a_reduction(const CallTraits& call, const Abilities& group) {
  const Collective& collective = call.collective;
  if (collective.kind == Collective::all_reduce || collective.kind == Collective::reduce) {
    return !reduces_in_one_round(call, group);
  }
  if (group.is_small()) return false;
  if (collective.kind == Collective::broadcast) {
    return !shares_memory(call, group) || collective.bytes > large_eager_bytes(group);
  }
  return collective.kind == Collective::all_gather && !shares_memory(call, group) &&
         collective.longest_part <= tuning().small_bytes / group.ranks;
}

Path::Kind kind_for(const CallTraits& call, const Abilities& group) {
  const Collective& collective = call.collective;
  const bool is_alone = group.ranks == 1 && call.scope != CallTraits::point_to_point;
  if (call.memory == Memory::device && (group.device == DeviceKind::nccl || is_alone)) {
    const bool is_native =
        collective.knows_all_parts() && (collective.kind != Collective::all_gather ||
                                         has_nearly_equal_parts(collective, group.ranks));
    return is_native ? Path::nccl_collective : Path::stream_legs;
  }
  if (call.blocks && call.memory == Memory::host) {
    return is_better_in_stages(call, group) ? Path::stages : Path::legs;
  }
  return is_better_in_a_reduction(call, group) ? Path::uniform : Path::legs;
}

Path::Agreement agreement_for(const CallTraits& call, const Abilities& group, Path::Kind kind) {
  if (kind == Path::stages || (call.blocks && call.lattice != nullptr)) return Path::in_stages;
  if (!is_among_all(call)) return Path::with_listed;
  if (kind == Path::uniform) return Path::by_reduction;
  const Collective& collective = call.collective;
  // The whole group has compared a prepared call once. If it has few peers, its runs keep to them.
  const bool needs_all = !call.is_prepared || call.scope == CallTraits::barrier;
  const bool on_host = call.memory == Memory::host;
  const bool has_all_legs = kind == Path::legs && collective.bytes > 0 && !collective.is_rooted() &&
                            collective.kind != Collective::broadcast;
  // If each rank has a message for every other that has room for a header, that is all it takes.
  const Index part = collective.bytes / group.ranks;
  const bool headers_are_free =
      on_host && has_all_legs &&
      (collective.kind != Collective::all_to_all ||
       part > longest_relayed_leg(group.ranks, group.widest, collective)) &&
      (group.one_node() || part <= HeaderMessages::short_piggyback());
  if (call.blocks && (on_host ? group.has_stages() : !group.is_small()) &&
      (needs_all || collective.kind != Collective::none) && !headers_are_free) {
    return Path::in_stages;
  }
  if (group.is_small()) return Path::with_everyone;
  if (!needs_all && kind != Path::nccl_collective) return Path::with_partners;
  return group.one_node() || has_all_legs ? Path::with_everyone : Path::by_reduction;
}

void choose_between_nodes(Path& path, const CallTraits& call) {
  // The peers of a prepared call that has no stages may be using its one schedule for `start()`.
  // A call that overwrites its inputs must pack them all before it hears from anybody.
  path.blocks = call.blocks && !call.overwrites_inputs &&
                (!call.is_prepared || path.agreement == Path::in_stages);
  path.bounded = path.blocks;
  path.direct = !call.overwrites_inputs;
  const bool confirms = path.blocks || call.scope == CallTraits::point_to_point;
  path.confirmed_bytes = confirms ? tuning().zero_copy_bytes : all_bytes;
  const bool has_header_for_each =
      path.agreement <= Path::with_everyone || call.scope >= CallTraits::with_peers;
  if (!has_header_for_each) return;
  // The legs of halos and routes are packed in any case, until they are long enough for MPI to read
  // them in place.
  const bool is_packed =
      call.blocks && call.collective.kind == Collective::none && !call.is_compared_in_pairs &&
      (call.scope == CallTraits::whole_group || call.scope == CallTraits::neighbours);
  path.piggyback_bytes = call.is_prepared ? tuning().mpi_count
                                          : std::max(HeaderMessages::short_piggyback(),
                                                     is_packed ? tuning().zero_copy_bytes - 1 : 0);
}

void choose_on_node(Path& path, const CallTraits& call, const Abilities& group) {
  // The ring needs both ends in a loop at once, which only a blocking collective promises.
  path.ring = call.blocks && !call.overwrites_inputs && !call.collective.reduces() &&
              (call.is_prepared ? is_among_all(call) : call.scope != CallTraits::point_to_point);
  path.eager_bytes = large_eager_bytes(group);
  if (!path.ring) return;
  const Index small =
      call.scope == CallTraits::stage ? tuning().small_bytes : small_eager_bytes(group);
  const Index prepared = tuning().prepared_ring_bytes / std::max(group.sharing_ranks - 1, 1) - 1;
  path.eager_bytes =
      call.is_prepared ? std::max(small, std::min(prepared, path.eager_bytes)) : small;
}

}  // namespace

bool Abilities::is_small() const { return ranks <= std::max(tuning().one_round_ranks, 1); }

Path choose_path(const CallTraits& call, const Abilities& group) {
  Path path;
  path.kind = kind_for(call, group);
  path.agreement = agreement_for(call, group, path.kind);
  if (path.is_stream_run()) {
    path.staging = Space::device;
    path.direct = !call.overwrites_inputs;
  } else if (call.memory == Memory::device) {
    // Numbers are combined on the host.
    path.blocks = call.blocks && !call.overwrites_inputs;
    if (!path.blocks && call.scope != CallTraits::point_to_point) path.confirmed_bytes = all_bytes;
    const bool stays = group.device == DeviceKind::gpu_aware && path.kind == Path::legs &&
                       !call.collective.reduces();
    path.direct = stays && !call.overwrites_inputs;
    path.staging = stays ? Space::device : Space::pinned;
  } else if (path.kind == Path::uniform) {
    path.direct = false;
  } else if (path.kind == Path::legs) {
    choose_between_nodes(path, call);
    if (group.sharing_ranks > 0) choose_on_node(path, call, group);
    if (path.agreement != Path::in_stages) return path;
    path.lattice = call.lattice;
    if (call.lattice != nullptr) {
      path.relayed_bytes = tuning().lattice_leg_bytes;
    } else if (call.scope == CallTraits::whole_group && !call.collective.knows_all_parts()) {
      path.relayed_bytes = longest_relayed_leg(group.ranks, group.widest, call.collective);
    }
  }
  return path;
}

}  // namespace riffle::detail
