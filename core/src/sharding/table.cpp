// Shardings given as a table of runs.
#include <algorithm>

#include "core/src/arithmetic.hpp"
#include "core/src/sharding/rule.hpp"

namespace riffle::detail {
namespace {

class Table final : public ShardingRule {
 public:
  Table(ShardingKind kind, Index length, const std::vector<std::vector<Segment>>& segments)
      : ShardingRule(kind, length, static_cast<int>(segments.size())), by_rank_(segments.size()) {
    for (int rank = 0; rank < ranks(); ++rank) {
      Index slot = 0;
      for (const auto [begin, size] : segments[rank]) {
        if (begin < 0 || size < 0 || begin > length || size > length - begin) {
          reject("rank ", rank, " has a segment of size ", size, " at ", counted(begin),
                 ", which does not fit in length ", length);
        }
        if (size == 0) continue;
        by_rank_[rank].push_back({Progression::run(begin, size), slot});
        by_position_.push_back({begin, begin + size, slot, rank});
        slot = checked_sum(slot, size);
        for (const Index parameter : {Index{rank}, begin, size}) identify(parameter);
      }
    }
    std::stable_sort(by_position_.begin(), by_position_.end(),
                     [](const Entry& a, const Entry& b) { return a.begin < b.begin; });
    require_one_owner_each();
  }

  RecycledVector<Stretch> stretches(int rank) const override { return by_rank_[rank]; }

  Holder holder(Index position) const override {
    const Entry& entry = entry_of(position);
    return {entry.rank, entry.end};
  }

  Index local_index(Index position) const override {
    const Entry& entry = entry_of(position);
    return entry.slot + position - entry.begin;
  }

 private:
  struct Entry {
    Index begin;
    Index end;
    Index slot;
    int rank;
  };

  const Entry& entry_of(Index position) const {
    return *std::partition_point(by_position_.begin(), by_position_.end(),
                                 [&](const Entry& entry) { return entry.end <= position; });
  }

  void require_one_owner_each() const {
    Entry last{};
    for (const Entry& entry : by_position_) {
      if (entry.begin < last.end) {
        reject("segments overlap: position ", counted(entry.begin), " is given to rank ", last.rank,
               " and to rank ", entry.rank);
      }
      if (entry.begin > last.end) break;
      last = entry;
    }
    if (last.end < length())
      reject("position ", counted(last.end), " of ", length(), " has no owner");
  }

  std::vector<RecycledVector<Stretch>> by_rank_;
  std::vector<Entry> by_position_;
};

}  // namespace

RulePointer table_rule(ShardingKind kind, Index length,
                       const std::vector<std::vector<Segment>>& segments) {
  return std::make_shared<Table>(kind, length, segments);
}

}  // namespace riffle::detail
