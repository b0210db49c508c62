#pragma once

#include <cstdint>

#include <riffle/types.hpp>

// The copies of riffle-gpu-check as an application would write them, in one `parallel_for` each.
namespace riffle::bench {

/// Moves words between a matrix and a part of it: some of its rows, from `first_column` on.
struct PlainCopy {
  enum Direction : std::uint8_t { pack, unpack, add };

  std::uint32_t* whole;
  std::uint32_t* part;
  Direction direction;
  int whole_rows, whole_columns;
  int part_rows, part_columns;
  bool whole_is_left, part_is_left;
  int first_column;
  /// Which rows. Without a list, the second half of them lies `gap` rows further on.
  const std::int32_t* rows;
  int gap;
};

enum class KokkosRuns : std::uint8_t { nowhere, on_host, on_device };

KokkosRuns begin_plain_kokkos();
/// Queues the copy, which is in Kokkos's default memory.
void run_plain_kokkos(const PlainCopy& copy);
void fence_plain_kokkos();
void end_plain_kokkos();

}  // namespace riffle::bench
