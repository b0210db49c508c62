#include "core/src/sharding/intersect.hpp"

#include <algorithm>

namespace riffle::detail {
namespace {

/// Deals out some of a stretch, from its `done`-th position. Returns how many that was.
Index deal(const Stretch& stretch, Index done, const ShardingRule& other,
           RecycledVector<Selection>& result) {
  const Progression& held = stretch.positions;
  const Index in_block = done % held.block;
  const Index position = held.begin + done / held.block * held.step + in_block;
  const Index run = std::min(held.block - in_block, held.size - done);
  const Index slot = stretch.slot + done;

  // A long run against stripes: all its whole rounds, as one progression per rank.
  const Index stripe = other.stripe();
  const Index round = stripe * other.ranks();
  if (stripe > 0 && position % stripe == 0 && run >= round) {
    for (Index offset = 0; offset < round; offset += stripe) {
      result[other.holder(position + offset).rank].append(
          {slot + offset, run / round * stripe, stripe, round});
    }
    return run / round * round;
  }

  // Otherwise all that lies in one run of the other sharding, which may be many stripes.
  const Holder holder = other.holder(position);
  const Index reach = holder.end - held.begin;
  const Index below = reach / held.step * held.block + std::min(held.block, reach % held.step);
  const Index count = std::min(below, held.size) - done;
  result[holder.rank].append(Progression::run(slot, count));
  return count;
}

}  // namespace

RecycledVector<Selection> slots_by_holder(const ShardingRule& mine, int rank,
                                          const ShardingRule& other) {
  RecycledVector<Stretch> stretches = mine.stretches(rank);
  std::sort(stretches.begin(), stretches.end(), [](const Stretch& a, const Stretch& b) {
    return a.positions.begin < b.positions.begin;
  });
  RecycledVector<Selection> result(other.ranks());
  for (const Stretch& stretch : stretches) {
    for (Index done = 0; done < stretch.positions.size;) done += deal(stretch, done, other, result);
  }
  return result;
}

}  // namespace riffle::detail
