#pragma once

#include <vector>

#include "core/src/sharding/rule.hpp"

namespace riffle::detail {

/// Sorts the slots that `rank` has under `mine` by who holds their positions under `other`. Each
/// selection is in order of position, which both ends of a pair can know.
RecycledVector<Selection> slots_by_holder(const ShardingRule& mine, int rank,
                                          const ShardingRule& other);

}  // namespace riffle::detail
