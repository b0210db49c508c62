#include "core/src/sharding/rule.hpp"

#include <algorithm>
#include <array>

#include "core/src/arithmetic.hpp"

namespace riffle::detail {

const char* name_of(ShardingKind kind) {
  static constexpr std::array names{"blocks",           "from_sizes", "striped",       "zigzag",
                                    "zigzag_documents", "at_markers", "from_segments", "nested"};
  return names.at(static_cast<std::size_t>(kind));
}

Index ShardingRule::local_size(int rank) const { return slots(rank).size(); }

Index ShardingRule::local_index(Index position) const {
  Index slot = -1;
  for (const auto& [held, first_slot] : stretches(holder(position).rank)) {
    if (position < held.begin) continue;
    const Index distance = position - held.begin;
    const Index within = distance / held.step * held.block + distance % held.step;
    if (distance % held.step < held.block && within < held.size) slot = first_slot + within;
  }
  return slot;
}

Selection ShardingRule::positions(int rank) const {
  Selection selection;
  for (const Stretch& stretch : stretches(rank)) selection.append(stretch.positions);
  return selection;
}

Selection ShardingRule::slots(int rank) const {
  Selection selection;
  for (const Stretch& stretch : stretches(rank)) {
    selection.append(Progression::run(stretch.slot, stretch.positions.size));
  }
  return selection;
}

RecycledVector<Selection> ShardingRule::all_positions() const {
  RecycledVector<Selection> all;
  all.reserve(ranks_);
  for (int rank = 0; rank < ranks_; ++rank) all.push_back(positions(rank));
  return all;
}

void ShardingRule::identify(Index parameter) { fingerprint_ = mix(fingerprint_, parameter); }

}  // namespace riffle::detail
