#pragma once

#include "comm/src/runtime/activity.hpp"

namespace riffle::detail {

/// Finds out, for one run of a prepared collective on one node, whether all ranks block in it.
class BlockingVote final : public Activity {
 public:
  using Activity::Activity;

  /// Says that this rank will block in the next collective, and numbers it. True if all ranks will.
  bool do_all_block() {
    Statuses& statuses = group_.shared->statuses;
    statuses.will_block_in(group_.sequence + 1);
    begin_as(group_.begin_collective());
    for (int rank = 0; rank < group_.nodes.size; ++rank) {
      wait_until([&] { return statuses.has_begun(rank, sequence()); });
      if (!statuses.blocks_in(rank, sequence())) return false;
    }
    return true;
  }

 private:
  Stall stall() override {
    Stall found;
    for (int rank = 0; rank < group_.nodes.size; ++rank) {
      if (!group_.shared->statuses.has_begun(rank, sequence())) found.ranks.push_back(rank);
    }
    return found;
  }
  void overdue() override {}
  void cancel(bool /*withdraw*/) noexcept override {}
};

}  // namespace riffle::detail
