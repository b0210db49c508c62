#pragma once

#include <riffle/types.hpp>

namespace riffle::detail {

/// Sizes that trade speed only. The measurements behind them are `riffle-bench`'s sweeps on two
/// ranks. Tests shrink them, alike on all ranks, so that small tensors cross every boundary.
struct Tuning {
  /// A chunk of shared memory that is packed, and then read, in one go. With its source, it fits a
  /// core's L2 cache.
  Index chunk_bytes = Index{128} << 10;
  /// Up to this size a leg travels with its call's header, and a reduction takes one round. Past
  /// it, the round that a blocking call spends on agreeing first no longer shows.
  Index small_bytes = Index{16} << 10;
  /// From this size on, ranks that all block in a prepared call gain more from the ring, or from a
  /// blocking MPI collective, than it costs them to find out that they all do.
  Index all_blocking_bytes = Index{1} << 20;
  /// The least that runs must average for a peer to read them from where they are. The kernel's
  /// cost for each run outweighs a second copy of less.
  Index loan_bytes = Index{16} << 10;
  /// A host message: packing the next overlaps sending this one.
  Index message_bytes = Index{512} << 10;
  /// Pieces below this share a message, because one more costs more than copying them.
  Index coalesce_bytes = Index{16} << 10;
  /// Device data that one launch stages while the last launch's messages travel.
  Index staging_bytes = Index{4} << 20;
  /// The most elements in one MPI call, whose counts are `int`.
  Index mpi_count = Index{1} << 30;
  /// Up to this many ranks, a message to each is no slower than MPI's trees. Signatures, and
  /// reductions and broadcasts that may not block, then go as one round of messages.
  int one_round_ranks = 8;
  /// The least that is worth waking a thread for.
  Index thread_bytes = Index{64} << 10;
  /// A rank's share of the last-level cache, until a group has looked at the machine.
  Index cache_bytes = Index{16} << 20;
};

inline Tuning& tuning() {
  static Tuning values;
  return values;
}

}  // namespace riffle::detail
