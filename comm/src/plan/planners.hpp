#pragma once

#include <riffle/sharding.hpp>

#include "comm/src/plan/plan.hpp"

// Each planner says which slices go where, and nothing about how. Arguments have been checked.
namespace riffle::detail {

/// How an axis is shared among ranks: by a sharding, or in equal parts.
class Split {
 public:
  /// `sharding` may be null.
  Split(const Sharding* sharding, int axis, int ranks)
      : sharding_(sharding), axis_(axis), ranks_(ranks) {}

  const Sharding* sharding() const { return sharding_; }
  int axis() const { return axis_; }

  /// A rank's positions in the whole tensor.
  Along positions(int rank) const;
  /// The slots that they take in its part, which leaves out padding.
  Along slots(int rank) const;

  /// Calls `visit(rank, positions)` for every rank.
  template <class Visitor>
  void for_each_rank(const Visitor& visit) const {
    std::vector<Selection> all = all_positions();
    for (int rank = 0; rank < ranks_; ++rank) {
      visit(rank, all.empty() ? positions(rank) : Along::positions(axis_, std::move(all[rank])));
    }
  }

 private:
  std::vector<Selection> all_positions() const;

  const Sharding* sharding_;
  int axis_;
  int ranks_;
};

/// The rows that a route sends to one rank and receives from it.
struct Partner {
  int rank;
  Index send_begin;
  Index send_count;
  Index receive_begin;
  Index receive_count;
};

void plan_all_gather(Plan& plan, int dim, bool native);
void plan_unshard(Plan& plan, const Split& split);
void plan_reshard(Plan& plan, const Sharding& from, const Sharding& to, int dim);
void plan_gather(Plan& plan, const Split& split, int root);
void plan_scatter(Plan& plan, const Split& split, int root);
/// `one_axis` if both splits are along the same axis of the tensors.
void plan_all_to_all(Plan& plan, const Split& split, const Split& concat, bool one_axis);
void plan_native_all_to_all(Plan& plan, const Split& split, const Split& concat);
void plan_broadcast(Plan& plan, int root, bool native);
void plan_reduce_scatter(Plan& plan, const Split& split, Op op);
/// `rows` is null where the rows are already in order of destination.
void plan_exchange(Plan& plan, const std::vector<Partner>& partners, RowList rows);
void plan_exchange_back(Plan& plan, const std::vector<Partner>& partners, RowList rows);

}  // namespace riffle::detail
