#include "comm/src/schedule/path.hpp"

#include "comm/src/agreement/signature_messages.hpp"
#include "comm/src/node/queues.hpp"
#include "comm/src/transport/work.hpp"
#include "core/src/tuning.hpp"
#include "kernels/src/host/host_engine.hpp"

namespace riffle::detail {
namespace {

// Receivers read directly only in calls that send up to this many chunks, or that fit the cache. A
// sender that receives nothing has the time to pack, so for it the limit is lower.
constexpr Index most_read_chunks = 32;
constexpr Index most_read_chunks_when_idle = 4;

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

/// In one round, every rank reads every other rank's term.
bool reduces_in_one_round(const Situation& call, const Abilities& group) {
  const bool shares_memory = call.memory == Memory::host && group.one_node();
  const bool few = group.ranks <= tuning().one_round_ranks;
  const bool scatters = call.collective.kind == Collective::reduce_scatter;
  const Index bytes = call.collective.bytes;
  // Each rank of a `reduce_scatter` reads only its own part of each term, so one round is the best
  // there is, unless the parts are so small that their number is what counts.
  const bool has_long_parts =
      bytes > std::min(tuning().small_bytes * group.ranks, tuning().mpi_count);
  if (scatters) return call.mode != Mode::blocking || shares_memory || few || has_long_parts;
  const Index terms = group.ranks - 1;
  if (call.mode == Mode::blocking) {
    const bool is_pair = shares_memory && group.ranks == 2;
    const Index most = is_pair ? std::min(tuning().pair_round_bytes, large_eager_bytes(group))
                               : tuning().one_round_bytes;
    return (shares_memory || few) && bytes <= most / terms;
  }
  return few || (shares_memory && bytes <= large_eager_bytes(group) / terms);
}

bool is_better_as_mpi_collective(const Situation& call, const Abilities& group) {
  const Collective& collective = call.collective;
  if (call.mode == Mode::async && !group.reduces_uniformly) return false;
  if (collective.reduces()) return !reduces_in_one_round(call, group);
  const bool shares_memory = call.memory == Memory::host && group.one_node();
  if (call.mode == Mode::blocking) {
    if (shares_memory || group.ranks < tuning().least_tree_ranks) return false;
  } else if (group.ranks <= tuning().one_round_ranks ||
             (shares_memory && collective.bytes <= large_eager_bytes(group))) {
    return false;
  }
  if (collective.kind == Collective::broadcast) return true;
  if (call.mode == Mode::async || shares_memory) return false;
  if (collective.kind == Collective::all_gather) {
    return collective.bytes <= tuning().mpi_count / group.ranks;
  }
  return collective.kind == Collective::all_to_all && call.memory == Memory::host &&
         collective.bytes <= tuning().tiny_part_bytes * group.ranks;
}

/// A direct read saves a copy, but leaves all the work to the receiver. Through the ring, packing
/// one chunk overlaps reading the last, and stores can stream.
Index longest_direct_read(const Situation& call) {
  const bool fits_cache = write_for(call.bytes_out + call.own_bytes) == Write::store;
  const Index chunk = tuning().chunk_bytes;
  if (call.is_received_in_turn || (call.bytes_out > most_read_chunks * chunk && !fits_cache))
    return 0;
  return call.bytes_in == 0 ? most_read_chunks_when_idle * chunk : call.bytes_out;
}

Path path_with_separate_outputs(const Situation& call, const Abilities& group) {
  const Collective::Kind collective = call.collective.kind;
  Path path;
  path.blocks = call.mode == Mode::blocking;
  if (!path.blocks && !call.point_to_point) path.confirmed_bytes = all_bytes;
  const bool is_alone = group.ranks == 1 && !call.point_to_point;
  if (call.memory == Memory::device && (group.device == DeviceKind::nccl || is_alone)) {
    const bool is_native = collective != Collective::none && collective != Collective::all_to_all;
    path.kind = is_native ? Path::nccl_collective : Path::stream_legs;
    path.staging = Space::device;
    return path;
  }
  if (collective != Collective::none && is_better_as_mpi_collective(call, group)) {
    path.kind = call.mode == Mode::blocking ? Path::mpi_blocking
                : call.mode == Mode::async  ? Path::mpi_uniform
                                            : Path::mpi_alone;
    if (path.blocks && collective == Collective::all_reduce &&
        group.ranks <= tuning().one_round_ranks) {
      path.kind = Path::two_rounds;
    }
  }
  if (call.memory == Memory::device) {
    // Numbers are combined on the host, and few MPIs take device data in all their collectives.
    path.direct = group.device == DeviceKind::gpu_aware && path.kind == Path::legs &&
                  !call.collective.reduces();
    path.staging = path.direct ? Space::device : Space::pinned;
  } else if (path.kind != Path::legs) {
    // A uniform reduction makes a copy of its own.
    path.direct = path.kind == Path::mpi_uniform ||
                  (path.blocks && call.collective.bytes >= tuning().zero_copy_bytes);
  } else {
    path.confirmed_bytes = std::max(path.confirmed_bytes, tuning().zero_copy_bytes);
    path.bounded = call.mode == Mode::blocking;
    // A large group compares a collective by a reduction, which has no message for each peer.
    if (call.point_to_point || call.among_neighbours || group.ranks <= tuning().one_round_ranks) {
      path.piggyback_bytes =
          call.mode == Mode::prepared ? tuning().mpi_count : SignatureMessages::short_piggyback();
    }
    if (group.sharing_ranks == 0) return path;
    // The ring needs both ends in a loop at once, which only a blocking collective promises.
    path.ring = call.mode == Mode::blocking && !call.point_to_point && !call.collective.reduces();
    path.eager_bytes = path.ring ? small_eager_bytes(group) : large_eager_bytes(group);
    if (path.ring && group.reads_directly) path.direct_read_bytes = longest_direct_read(call);
  }
  return path;
}

}  // namespace

Path choose_path(const Situation& call, const Abilities& group) {
  if (!call.overwrites_inputs) return path_with_separate_outputs(call, group);
  // It must pack all that it sends before it hears from anybody, as a call that may not block does.
  Situation packing = call;
  if (call.mode == Mode::blocking) packing.mode = Mode::async;
  Path path = path_with_separate_outputs(packing, group);
  path.direct = false;
  return path;
}

bool gains_from_blocking(Situation call, const Abilities& group) {
  // Only through shared memory can the ranks find out cheaply whether they all block.
  if (call.memory != Memory::host || !group.one_node()) return false;
  call.mode = Mode::blocking;
  const Path path = choose_path(call, group);
  return call.bytes_out >= tuning().all_blocking_bytes && (path.ring || path.kind != Path::legs);
}

}  // namespace riffle::detail
