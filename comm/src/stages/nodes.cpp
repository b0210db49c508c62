#include "comm/src/stages/nodes.hpp"

#include <numeric>

#include "core/src/arithmetic.hpp"

namespace riffle::detail {

Nodes::Nodes(Span<int> lowest_on_node)
    : node_of_(lowest_on_node.size()),
      local_rank_of_(lowest_on_node.size()),
      members_(lowest_on_node.size()),
      first_(1) {
  for (int rank = 0; rank < ranks(); ++rank) {
    const int lowest = lowest_on_node[rank];
    if (lowest == rank) first_.push_back(0);
    node_of_[rank] = lowest == rank ? count() - 1 : node_of_[lowest];
    local_rank_of_[rank] = first_[node_of_[rank] + 1]++;
    follow_ranks_ = follow_ranks_ && node_of_[rank] == count() - 1;
  }
  narrowest_ = *std::min_element(first_.begin() + 1, first_.end());
  widest_ = *std::max_element(first_.begin() + 1, first_.end());
  std::partial_sum(first_.begin(), first_.end(), first_.begin());
  for (int rank = 0; rank < ranks(); ++rank) {
    members_[first_[node_of_[rank]] + local_rank_of_[rank]] = rank;
  }
}

Nodes Nodes::apart(int ranks) {
  std::vector<int> itself(ranks);
  std::iota(itself.begin(), itself.end(), 0);
  return Nodes(itself);
}

Interval Nodes::served_by(int node, Interval local_ranks, int things) const {
  const auto first_of = [&](int local) {
    return static_cast<int>(divide_up(Index{local} * things, width(node)));
  };
  return {first_of(local_ranks.begin), first_of(local_ranks.end)};
}

int Nodes::server_of(int node, int thing, int things) const {
  return width(node) == things ? thing : static_cast<int>(Index{thing} * width(node) / things);
}

int Nodes::lane_of(int rank) const {
  const int local = local_rank_of(rank);
  if (width(node_of(rank)) == widest_) return local;
  return served_by(node_of(rank), {local, local}, widest_).begin;
}

}  // namespace riffle::detail
