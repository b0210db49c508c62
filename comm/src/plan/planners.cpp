#include "comm/src/plan/planners.hpp"

#include "core/src/sharding/intersect.hpp"

namespace riffle::detail {
namespace {

Along rows_of(PlanBuilder& plan, int axis, RowList rows, Index begin, Index count) {
  if (!rows || count == 0) return Along::run(axis, begin, count);
  return plan.positions(axis, Selection(rows.from(begin), count));
}

void add_rows(PlanBuilder& plan, bool sending, int peer, int axis, const ListedRows& listed,
              Index begin, Index count) {
  if (listed.of_each_tensor.empty()) {
    const Along rows = rows_of(plan, axis, listed.rows, begin, count);
    return sending ? plan.send(peer, {rows}) : plan.receive(peer, {rows});
  }
  for (std::size_t i = 0; i < listed.of_each_tensor.size(); ++i) {
    const Along rows = rows_of(plan, axis, listed.of_each_tensor[i], begin, count);
    sending ? plan.send(peer, {i, i + 1}, {rows}) : plan.receive(peer, {i, i + 1}, {rows});
  }
}

/// Between two shardings that give each rank a run or two, a rank has few peers.
bool has_few_runs(const Sharding& sharding) {
  const ShardingKind kind = sharding.rule().kind();
  return kind == ShardingKind::blocks || kind == ShardingKind::from_sizes ||
         kind == ShardingKind::zigzag || kind == ShardingKind::at_markers;
}

void plan_rows(PlanBuilder& plan, const RouteRows& route, bool forward) {
  for (const Partner& partner : route.partners) {
    add_rows(plan, forward, partner.rank, route.axis, route.leaving, partner.send_begin,
             partner.send_count);
    add_rows(plan, !forward, partner.rank, route.axis, route.arriving, partner.receive_begin,
             partner.receive_count);
  }
}

}  // namespace

Along Split::positions(int rank) const {
  return sharding_ == nullptr ? Along::part(axis_, rank, plan_.ranks())
                              : plan_.positions(axis_, sharding_->rule().positions(rank));
}

Along Split::slots(int rank) const {
  return sharding_ == nullptr ? Along::whole()
                              : plan_.positions(axis_, sharding_->rule().slots(rank));
}

RecycledVector<Selection> Split::all_positions() const {
  return sharding_ == nullptr ? RecycledVector<Selection>() : sharding_->rule().all_positions();
}

void plan_all_gather(PlanBuilder& plan, int dim) {
  plan.is_collective(Collective::all_gather);
  plan.send_to_all();
  for (int peer = 0; peer < plan.ranks(); ++peer) {
    plan.receive(peer, {Along::gathered(dim, peer, plan.ranks())});
  }
}

// Every rank sends all it holds; each part lands where its owner's positions are.
void plan_unshard(PlanBuilder& plan, const Split& split) {
  plan.is_collective(Collective::all_gather);
  plan.send_to_all({split.slots(plan.me())});
  split.for_each_rank([&](int peer, Along positions) { plan.receive(peer, {positions}); });
}

// A position goes from its old owner to its new one.
void plan_reshard(PlanBuilder& plan, const Sharding& from, const Sharding& to, int dim) {
  if (!has_few_runs(from) || !has_few_runs(to)) plan.is_collective(Collective::all_to_all);
  RecycledVector<Selection> leaving = slots_by_holder(from.rule(), plan.me(), to.rule());
  RecycledVector<Selection> arriving = slots_by_holder(to.rule(), plan.me(), from.rule());
  for (int peer = 0; peer < plan.ranks(); ++peer) {
    if (leaving[peer].size() > 0) plan.send(peer, {plan.positions(dim, std::move(leaving[peer]))});
    if (arriving[peer].size() > 0) {
      plan.receive(peer, {plan.positions(dim, std::move(arriving[peer]))});
    }
  }
}

void plan_gather(PlanBuilder& plan, const Split& split, int root) {
  plan.is_collective(Collective::gather, root);
  plan.send(root, {split.slots(plan.me())});
  if (plan.me() != root) return;
  split.for_each_rank([&](int peer, Along positions) { plan.receive(peer, {positions}); });
}

void plan_scatter(PlanBuilder& plan, const Split& split, int root) {
  plan.is_collective(Collective::scatter, root);
  plan.receive(root, {split.slots(plan.me())});
  if (plan.me() != root) return;
  split.for_each_rank([&](int peer, Along positions) { plan.send(peer, {positions}); });
}

// A peer gets its positions of one axis, of all that this rank holds of the other.
void plan_all_to_all(PlanBuilder& plan, const Split& split, const Split& concat, bool one_axis) {
  plan.is_collective(Collective::all_to_all);
  const Along held = one_axis ? Along::whole() : concat.slots(plan.me());
  const Along wanted = one_axis ? Along::whole() : split.slots(plan.me());
  split.for_each_rank([&](int peer, Along cut) { plan.send(peer, {cut, held}); });
  concat.for_each_rank([&](int peer, Along cut) { plan.receive(peer, {cut, wanted}); });
}

void plan_broadcast(PlanBuilder& plan, int root) {
  plan.is_collective(Collective::broadcast, root);
  plan.has_equal_inputs();
  plan.me() == root ? plan.send_to_all() : plan.receive(root);
}

// In a reduction, each rank sends its term to every rank that gets the result.
void plan_all_reduce(PlanBuilder& plan, Op op) {
  plan.is_collective(Collective::all_reduce, 0, op);
  plan.has_equal_inputs();
  plan.send_to_all();
  plan.receive_from_all();
}

void plan_reduce(PlanBuilder& plan, int root, Op op) {
  plan.is_collective(Collective::reduce, root, op);
  plan.has_equal_inputs();
  plan.send(root);
  if (plan.me() == root) plan.receive_from_all();
}

void plan_reduce_scatter(PlanBuilder& plan, const Split& split, Op op) {
  plan.is_collective(Collective::reduce_scatter, 0, op);
  split.for_each_rank([&](int peer, Along positions) { plan.send(peer, {positions}); });
  plan.receive_from_all({split.slots(plan.me())});
}

void plan_exchange(PlanBuilder& plan, const RouteRows& route) { plan_rows(plan, route, true); }

void plan_exchange_back(PlanBuilder& plan, const RouteRows& route) {
  plan_rows(plan, route, false);
}

}  // namespace riffle::detail
