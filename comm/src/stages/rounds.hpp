#pragma once

#include <cstdint>

#include "comm/src/stages/nodes.hpp"

// Who talks to whom, in a few rounds, so that every rank hears of every other. All staged calls use
// these rounds: forwards to gather or to combine, and backwards to deliver.
namespace riffle::detail {

/// The order in which data moves along the axes of the grid of ranks.
struct Itinerary {
  enum Kind : std::uint8_t {
    /// Gather on the node. Each local rank then fetches from other nodes than the rest do, and they
    /// share what they have got. It has the fewest messages between nodes.
    node_first,
    /// Each lane gathers from all nodes, and then each node from all its lanes. It copies least.
    lanes_first,
    /// As `lanes_first`, but a node passes round what has come while the next part is on its way.
    overlapped
  };

  Kind kind = node_first;
  /// The most nodes, and the most ranks of a node, that meet in one round.
  int far_radix = 2;
  int near_radix = 2;
};

/// One message of a round.
struct Hop {
  int peer;
  /// Forwards, the ranks whose data it brings. Backwards, those for which it takes data.
  RankBox ranks;
  /// The same as the terms of a reduction. With `ranks.except`, the round's own term is left out.
  Interval terms;
};

/// One rank's messages in a round, in the order in which to send them. Every message is somebody's
/// only way to hear of some rank, and nothing is handed on in the round in which it arrives.
struct Round {
  SmallVector<Hop, 4> sends;
  SmallVector<Hop, 4> receives;
  /// A reduction combines so many terms at this level, of which the rank has one to begin with.
  /// They are alike on all ranks for `node_first`, and on nodes of equal width for `lanes_first`.
  int terms = 0;
  int own_term = 0;
  bool ends_level = true;  ///< Whether the rank then has them all.
  int axis = -1;           ///< For a round of a `Lattice`, whose hops have only their peers.
};

using Rounds = RecycledVector<Round>;

Rounds forward_rounds(const Nodes& nodes, int me, const Itinerary& itinerary);
Rounds backward_rounds(const Nodes& nodes, int me, const Itinerary& itinerary);
/// Whether no rank hands anything on.
bool is_one_round(const Nodes& nodes, const Itinerary& itinerary);

}  // namespace riffle::detail
