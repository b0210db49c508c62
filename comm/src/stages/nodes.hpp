#pragma once

#include <riffle/types.hpp>

#include <vector>

#include "core/src/containers.hpp"

namespace riffle::detail {

/// The numbers from `begin` up to `end`.
struct Interval {
  int size() const { return end - begin; }
  bool contains(int number) const { return number >= begin && number < end; }
  bool operator==(const Interval& other) const { return begin == other.begin && end == other.end; }

  int begin = 0;
  int end = 0;
};

/// The ranks in some lanes of some nodes.
struct RankBox {
  bool operator==(const RankBox& other) const {
    return nodes == other.nodes && lanes == other.lanes && except == other.except;
  }

  Interval nodes;
  Interval lanes;
  Interval except{};  ///< Nodes that are left out.
};

/// A group's ranks as a grid, with a row for each node and a lane for each rank of the widest node.
/// On a narrower node a rank serves several lanes, and itself stands in the first of those.
class Nodes {
 public:
  /// For each rank, the lowest rank on its node.
  explicit Nodes(Span<int> lowest_on_node);
  /// Each rank on a node of its own.
  static Nodes apart(int ranks);

  int ranks() const { return static_cast<int>(members_.size()); }
  int count() const { return static_cast<int>(first_.size()) - 1; }
  int widest() const { return widest_; }
  int narrowest() const { return narrowest_; }
  /// Whether each node's ranks are consecutive.
  bool follow_ranks() const { return follow_ranks_; }

  int node_of(int rank) const { return node_of_[rank]; }
  int local_rank_of(int rank) const { return local_rank_of_[rank]; }
  int width(int node) const { return first_[node + 1] - first_[node]; }
  /// They ascend.
  Span<int> members(int node) const {
    return {members_.data() + first_[node], static_cast<std::size_t>(width(node))};
  }

  /// Shares out `things`, such as the lanes, among the ranks of a node: what these local ranks get.
  Interval served_by(int node, Interval local_ranks, int things) const;
  /// The local rank that gets one of them.
  int server_of(int node, int thing, int things) const;
  /// The lane that a rank stands in.
  int lane_of(int rank) const;

  /// Calls `visit(rank)`, by node and then by lane.
  template <class Visitor>
  void for_each(const RankBox& box, const Visitor& visit) const {
    for (int node = box.nodes.begin; node < box.nodes.end; ++node) {
      if (box.except.contains(node)) continue;
      const int end = ranks_before(node, box.lanes.end);
      for (int local = ranks_before(node, box.lanes.begin); local < end; ++local) {
        visit(members(node)[local]);
      }
    }
  }

 private:
  /// How many of a node's ranks stand in the lanes before that one.
  int ranks_before(int node, int lane) const {
    return lane == 0 ? 0 : server_of(node, lane - 1, widest_) + 1;
  }

  std::vector<int> node_of_;
  std::vector<int> local_rank_of_;
  std::vector<int> members_;  ///< Of all nodes in turn.
  std::vector<int> first_;    ///< Where each node's start among them, and where the last one's end.
  int widest_ = 0;
  int narrowest_ = 0;
  bool follow_ranks_ = true;
};

}  // namespace riffle::detail
