#pragma once

#include <vector>

#include "comm/src/system/setup_comm.hpp"

namespace riffle::detail {

/// Which of a group's ranks are on this rank's node. A local rank counts among those.
struct NodeMap {
  /// Collective.
  explicit NodeMap(const SetupComm& group)
      : rank(group.rank()),
        size(group.size()),
        comm(group.split_by_node()),
        members(group.of(comm.get()).all_gather(rank)),
        local_rank_of(size, -1) {
    for (int local = 0; local < node_size(); ++local) local_rank_of[members[local]] = local;
  }

  int node_size() const { return static_cast<int>(members.size()); }
  int local_rank() const { return local_rank_of[rank]; }
  bool on_node(int peer) const { return local_rank_of[peer] >= 0; }

  int rank;
  int size;
  Communicator comm;               ///< Of the node's ranks.
  std::vector<int> members;        ///< The group's rank of each local rank, ascending.
  std::vector<int> local_rank_of;  ///< -1 for ranks on other nodes.
};

}  // namespace riffle::detail
