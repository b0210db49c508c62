#pragma once

#include <riffle/sharding.hpp>

#include "comm/src/plan/builder.hpp"

// Each planner says which slices go where, and nothing about how. Arguments have been checked.
namespace riffle::detail {

/// How an axis is shared among ranks: by a sharding, or in equal parts.
class Split {
 public:
  /// `sharding` may be null.
  Split(PlanBuilder& plan, const Sharding* sharding, int axis)
      : plan_(plan), sharding_(sharding), axis_(axis) {}

  /// A rank's positions in the whole tensor.
  Along positions(int rank) const;
  /// The slots that they take in its part, which leaves out padding.
  Along slots(int rank) const;

  /// Calls `visit(rank, positions)` for every rank.
  template <class Visitor>
  void for_each_rank(const Visitor& visit) const {
    RecycledVector<Selection> all = all_positions();
    for (int rank = 0; rank < plan_.ranks(); ++rank) {
      visit(rank, all.empty() ? positions(rank) : plan_.positions(axis_, std::move(all[rank])));
    }
  }

 private:
  RecycledVector<Selection> all_positions() const;

  PlanBuilder& plan_;
  const Sharding* sharding_;
  int axis_;
};

/// The rows that a route sends to one rank and receives from it.
struct Partner {
  int rank;
  Index send_begin;
  Index send_count;
  Index receive_begin;
  Index receive_count;
};

/// The rows at one end of a route, in the memory of a call. A null list stands for 0, 1, 2, ...
struct ListedRows {
  RowList rows;
  /// Where tensors differ in them, these take their place.
  Span<RowList> of_each_tensor{};  // NOLINT(readability-redundant-member-init)
};

struct RouteRows {
  Span<Partner> partners;
  ListedRows leaving;
  ListedRows arriving;
  int axis;
};

void plan_all_gather(PlanBuilder& plan, int dim);
void plan_unshard(PlanBuilder& plan, const Split& split);
void plan_reshard(PlanBuilder& plan, const Sharding& from, const Sharding& to, int dim);
void plan_gather(PlanBuilder& plan, const Split& split, int root);
void plan_scatter(PlanBuilder& plan, const Split& split, int root);
/// `one_axis` if both splits are along the same axis of the tensors.
void plan_all_to_all(PlanBuilder& plan, const Split& split, const Split& concat, bool one_axis);
void plan_broadcast(PlanBuilder& plan, int root);
void plan_all_reduce(PlanBuilder& plan, Op op);
void plan_reduce(PlanBuilder& plan, int root, Op op);
void plan_reduce_scatter(PlanBuilder& plan, const Split& split, Op op);
void plan_exchange(PlanBuilder& plan, const RouteRows& route);
void plan_exchange_back(PlanBuilder& plan, const RouteRows& route);

}  // namespace riffle::detail
