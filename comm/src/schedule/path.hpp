#pragma once

#include "comm/src/agreement/signature/signature.hpp"
#include "comm/src/plan/plan.hpp"
#include "comm/src/stages/lattice.hpp"

// The one place that decides how a call's data travels. It looks only at what the ranks involved
// have in common, so they all decide alike without talking.
namespace riffle::detail {

/// What carries a group's device data.
enum class DeviceKind : std::uint8_t { none, nccl, gpu_aware, staged };

/// What a group's transports can do.
struct Abilities {
  bool one_node() const { return sharing_ranks == ranks; }
  /// Whether a message to each rank is as fast as a tree.
  bool is_small() const;
  /// Whether blocking collectives hand data on, and do not send it straight to every peer.
  bool has_stages() const { return !is_small() || (widest > 1 && widest < ranks); }

  int ranks = 1;
  int widest = 1;         ///< The most ranks on one node.
  int sharing_ranks = 0;  ///< How many share memory on this node, this one included; or 0.
  Index store_bytes = 0;  ///< The shared memory that each of them may use for large payloads.
  DeviceKind device = DeviceKind::none;
};

/// What the choice needs to know of a call.
struct CallTraits {
  enum Scope : std::uint8_t {
    whole_group,
    barrier,     ///< The whole group, with no data.
    with_peers,  ///< The whole group, and its peers for what only they have in common.
    neighbours,  ///< A collective that is compared with its peers, and no others.
    stage,       ///< Likewise.
    point_to_point
  };

  Collective collective;
  Memory memory;
  Scope scope;
  bool blocks;  ///< If so, and it is a collective, all its ranks do.
  bool is_prepared = false;
  bool has_own_stages = false;  ///< As a scan or a halo may.
  bool overwrites_inputs = false;
  const Lattice* lattice = nullptr;   ///< Null on all ranks, or on none.
  bool is_compared_in_pairs = false;  ///< If so, only short headers show a difference.
};

enum class Carrier : std::uint8_t { eager, ring, messages, piggyback, relay };

struct Path {
  enum Kind : std::uint8_t {
    legs,         ///< Each leg goes by its `carrier`.
    stages,       ///< Those of `make_stages`.
    uniform,      ///< The data goes in the reduction that compares the call.
    stream_legs,  ///< NCCL's messages, of which one rank on its own may have none.
    nccl_collective
  };
  /// How the ranks find out whether they agree.
  enum Agreement : std::uint8_t {
    with_listed,    ///< With the peers that the call names.
    with_partners,  ///< With those that it has a leg for, or from.
    with_everyone,
    in_stages,  ///< Headers are handed on, with any data that is.
    by_reduction
  };

  bool has_legs() const { return kind == legs || kind == stream_legs; }
  bool is_stream_run() const { return kind == stream_legs || kind == nccl_collective; }
  bool relays(Index leg_bytes, int peer) const {
    return leg_bytes <= relayed_bytes && (lattice == nullptr || lattice->is_adjacent(peer));
  }
  /// For a leg that goes straight.
  Carrier carrier(Index leg_bytes, bool on_node) const {
    if (on_node && leg_bytes <= eager_bytes) return Carrier::eager;
    if (!on_node && leg_bytes <= piggyback_bytes) return Carrier::piggyback;
    return on_node && ring ? Carrier::ring : Carrier::messages;
  }

  Kind kind = legs;
  Agreement agreement = with_listed;
  Index relayed_bytes = 0;           ///< The longest leg that is handed on as a parcel,
  const Lattice* lattice = nullptr;  ///< and if set, the ranks that do so.
  Index eager_bytes = 0;             ///< The longest leg that goes as a payload.
  bool ring = false;                 ///< Whether longer ones go through the ring.
  Index piggyback_bytes = 0;         ///< The longest leg to another node that goes with its header.
  Space staging = Space::host;
  bool direct = true;  ///< Whether MPI or NCCL may be given the tensors' own memory.
  /// MPI goes on reading what it was given after its rank has given up, and has perhaps changed it.
  /// So MPI is handed a tensor only where its reader finds out: on the node from the status, and
  /// beyond it by a confirmation, which only a sender that blocks can give. Shorter legs than this
  /// are staged, and need none. A `recv` cannot know the mode of its `send`, so those two confirm
  /// in every mode.
  Index confirmed_bytes = 0;
  bool blocks = false;
  bool bounded = false;  ///< Whether messages may take turns in a small amount of staging.
};

Path choose_path(const CallTraits& call, const Abilities& group);

}  // namespace riffle::detail
