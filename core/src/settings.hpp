#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>

#include <riffle/types.hpp>

namespace riffle::detail {

// Readers of RIFFLE_* variables. Unset or empty gives nothing; nonsense is an `InvalidArgument`.
std::optional<bool> flag_setting(const char* name);
std::optional<double> positive_setting(const char* name);
/// The index of the value among `choices`.
std::optional<int> choice_setting(const char* name,
                                  std::initializer_list<std::string_view> choices);

/// Sizes that trade speed only. Tests shrink them, alike on all ranks, so that small tensors cross
/// every boundary.
struct Tuning {
  /// A chunk in the shared-memory ring: with its source, it fits a core's L2 cache.
  Index chunk_bytes = Index{128} << 10;
  /// The least that runs must average for a peer to read them from where they are.
  Index loan_bytes = Index{16} << 10;
  /// A host message: packing the next overlaps sending this one.
  Index message_bytes = Index{512} << 10;
  /// Pieces below this share a message, because one more costs more than copying them.
  Index coalesce_bytes = Index{16} << 10;
  /// Device data that one launch stages while the last launch's messages travel.
  Index staging_bytes = Index{4} << 20;
  /// The most elements in one MPI call, whose counts are `int`.
  Index mpi_count = Index{1} << 30;
  /// Up to this many ranks, signatures and `async` reductions and broadcasts go over MPI as one
  /// round of messages.
  int one_round_ranks = 8;
  /// The least that is worth waking a thread for.
  Index thread_bytes = Index{64} << 10;
  /// A rank's share of the last-level cache, until a group has looked at the machine.
  Index cache_bytes = Index{16} << 20;
};

Tuning& tuning();

}  // namespace riffle::detail
