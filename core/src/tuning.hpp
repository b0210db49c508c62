#pragma once

#include <riffle/types.hpp>

namespace riffle::detail {

/// Sizes that trade speed only. The measurements behind them are `riffle-bench`'s sweeps on two
/// ranks, and for stages the simulated cluster of `benchmarks/cluster`. Tests shrink them, alike on
/// all ranks, so that small tensors cross every boundary.
struct Tuning {
  /// A chunk of shared memory that is packed, and then read, in one go. With its source, it fits a
  /// core's L2 cache.
  Index chunk_bytes = Index{128} << 10;
  /// Up to this size, a leg travels with its call's header. Past it, the round that the ring spends
  /// on agreeing first no longer shows, and nor does a second message between nodes.
  Index small_bytes = Index{16} << 10;
  /// A rank's shared memory for large payloads is divided as if it sent to this many peers at most.
  /// Halos and rings have no more, and dense calls on larger nodes have shorter legs.
  int eager_peers = 8;
  /// A blocking reduction takes one round if a rank then reads at most this much from the others.
  /// Past it, the reductions that share out the arithmetic win.
  Index one_round_bytes = Index{64} << 10;
  /// The same for two ranks that share memory, between which one round moves no more than two.
  /// Past it, the terms no longer fit in the cache.
  Index pair_round_bytes = Index{16} << 20;
  /// How many ranks meet in a round of short messages. More take longer to serve than a round
  /// saves.
  int stage_radix = 4;
  /// Up to this size, a reduction or a broadcast hands on its whole data in each stage. Past it,
  /// two passes through the stages, with a part for each rank, are faster. The limit is doubled
  /// on nodes of up to `stage_radix` ranks.
  Index whole_term_bytes = Index{2} << 10;
  /// Those parts are multiples of this, so that they are not too many to plan.
  Index least_part_bytes = 256;
  /// Parts of up to this size cross between nodes in the fewest messages.
  Index tiny_part_bytes = 256;
  /// From this size on, parts take longer to pass round a node than a message to each rank does.
  Index long_part_bytes = Index{2} << 10;
  /// An all-to-all with no more than this between two nodes sends it as one message.
  Index node_pair_bytes = Index{8} << 10;
  /// What a network moves in the time that a message costs its two ends. A leg is handed on if it
  /// is shorter than its rank's share of that.
  Index relayed_bytes = Index{18} << 10;
  /// A halo with faces of up to this size goes one axis at a time. Longer ones hide their number.
  Index swept_face_bytes = Index{16} << 10;
  /// Among neighbours, legs of up to this size are handed on from one to the next.
  Index lattice_leg_bytes = Index{2} << 10;
  /// From this much on, the runs of a prepared call gain from the ring.
  Index prepared_ring_bytes = Index{1} << 20;
  /// The least that runs must average for a peer to read them from where they are. The kernel's
  /// cost for each run outweighs a second copy of less.
  Index direct_run_bytes = Index{16} << 10;
  /// The longest leg that is read directly. Beyond the cache, the ring's streaming stores win.
  Index direct_leg_bytes = Index{8} << 20;
  /// A host message: packing the next overlaps sending this one.
  Index message_bytes = Index{512} << 10;
  /// Pieces below this share a message, because one more costs more than copying them. On the host,
  /// they also share one with a large piece, as far as `message_bytes` allows.
  Index coalesce_bytes = Index{64} << 10;
  /// From this size on, MPI reads a blocking call's data from the tensors themselves, and the
  /// sender then confirms that it has not given up. Below it, a copy costs less than that message.
  Index zero_copy_bytes = Index{64} << 10;
  /// A long reduction goes in stretches of this much for each rank, so that its terms stay in
  /// cache.
  Index stretch_bytes = Index{512} << 10;
  /// Device data that one launch stages while the last launch's messages travel.
  Index staging_bytes = Index{4} << 20;
  /// The most elements in one MPI call, whose counts are `int`.
  Index mpi_count = Index{1} << 30;
  /// Up to this many ranks, a message to each is no slower than a tree, unless some share a node
  /// and others do not.
  int one_round_ranks = 8;
  /// Up to this many ranks, the calls on a route of lists are compared with the whole group, which
  /// costs little beside their data. In a larger one they keep to the route's partners.
  int whole_group_ranks = 64;
  /// A route on which some rank has more partners than this hands its short legs on.
  int few_partners = 32;
  /// Among many boxes, those below this size go in a `BoxList`. A longer one is better cut into
  /// steps.
  Index listed_box_bytes = Index{128} << 10;
  /// The least that is worth waking a thread for.
  Index thread_bytes = Index{64} << 10;
  /// A rank's share of the last-level cache, until a group has looked at the machine.
  Index cache_bytes = Index{16} << 20;
  /// Tests change this with the rest, so that no schedule from before is used again.
  int version = 0;
};

inline Tuning& tuning() {
  static Tuning values;
  return values;
}

}  // namespace riffle::detail
