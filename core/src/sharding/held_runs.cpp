#include "core/src/sharding/held_runs.hpp"

#include <algorithm>

#include "core/src/sharding/rule.hpp"

namespace riffle::detail {

std::vector<HeldRun> held_runs(const ShardingRule& rule) {
  std::vector<HeldRun> runs;
  for (int rank = 0; rank < rule.ranks(); ++rank) {
    if (rule.stripe() > 0) {
      runs.push_back({rank * rule.stripe(), 0, rank});
      continue;
    }
    for (const auto& [held, slot] : rule.stretches(rank)) {
      for (Index done = 0; done < held.size; done += held.block) {
        runs.push_back({held.begin + done / held.block * held.step, slot + done, rank});
      }
    }
  }
  std::sort(runs.begin(), runs.end(),
            [](const HeldRun& a, const HeldRun& b) { return a.begin < b.begin; });
  return runs;
}

}  // namespace riffle::detail
