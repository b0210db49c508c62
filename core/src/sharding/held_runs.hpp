#pragma once

#include <vector>

#include <riffle/half.hpp>
#include <riffle/types.hpp>

namespace riffle::detail {

class ShardingRule;

/// Reads memory as it is. Code that also runs on a device takes this, or the device's counterpart.
struct DirectAccess {
  template <class T>
  T& operator()(T* address) const {
    return *address;
  }
  static void count(Index* address) { ++*address; }
};

/// Positions from `begin` on, up to the next run's, that one rank holds in consecutive slots.
struct HeldRun {
  Index begin;
  Index slot;
  Index rank;
};

/// Finds the rank and slot of any position of a sharding by a binary search, on host or device.
struct SlotFinder {
  /// The result starts at `position`.
  template <class At>
  RIFFLE_DETAIL_ANYWHERE HeldRun find(Index position, At at) const {
    const Index round = stripe > 0 ? position / (stripe * count) : 0;
    const Index within = position - round * stripe * count;
    const HeldRun* first = runs;
    for (Index left = count; left > 1; left -= left / 2) {
      if (at(first + left / 2).begin <= within) first += left / 2;
    }
    const HeldRun run = at(first);
    return {position, run.slot + round * stripe + within - run.begin, run.rank};
  }

  const HeldRun* runs;
  Index count;
  Index stripe;  ///< As `ShardingRule::stripe`.
};

/// The runs of a sharding in order of position. Of stripes, only those of the first round.
std::vector<HeldRun> held_runs(const ShardingRule& rule);

}  // namespace riffle::detail
