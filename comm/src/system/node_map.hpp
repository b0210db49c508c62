#pragma once

#include <vector>

#include "comm/src/stages/nodes.hpp"
#include "comm/src/system/setup_comm.hpp"

namespace riffle::detail {

/// A group's nodes, as one rank sees them. A local rank counts among those of this rank's node.
struct NodeMap {
  /// Collective. `node` has the ranks of this one's, in the group's order.
  NodeMap(const SetupComm& group, const SetupComm& node)
      : rank(group.rank()),
        size(group.size()),
        all(group.all_gather(static_cast<int>(node.smallest(rank)))),
        members(all.members(all.node_of(rank))),
        local_rank_of(size, -1) {
    for (int local = 0; local < node_size(); ++local) local_rank_of[members[local]] = local;
  }
  NodeMap(const NodeMap&) = delete;
  NodeMap& operator=(const NodeMap&) = delete;

  int node_size() const { return static_cast<int>(members.size()); }
  int local_rank() const { return local_rank_of[rank]; }
  bool on_node(int peer) const { return local_rank_of[peer] >= 0; }

  int rank;
  int size;
  Nodes all;
  Span<int> members;               ///< The group's rank of each local rank, ascending.
  std::vector<int> local_rank_of;  ///< -1 for ranks on other nodes.
};

}  // namespace riffle::detail
