#include "comm/src/plan/planners.hpp"

#include "core/src/sharding/intersect.hpp"

namespace riffle::detail {
namespace {

Along sent_rows(const Partner& partner, RowList rows) {
  return Along::positions(0, rows ? Selection(rows.from(partner.send_begin), partner.send_count)
                                  : Selection::run(partner.send_begin, partner.send_count));
}

Along received_rows(const Partner& partner) {
  return Along::positions(0, Selection::run(partner.receive_begin, partner.receive_count));
}

}  // namespace

Along Split::positions(int rank) const {
  return sharding_ == nullptr ? Along::part(axis_, rank, ranks_)
                              : Along::positions(axis_, sharding_->rule().positions(rank));
}

Along Split::slots(int rank) const {
  return sharding_ == nullptr ? Along::whole()
                              : Along::positions(axis_, sharding_->rule().slots(rank));
}

std::vector<Selection> Split::all_positions() const {
  return sharding_ == nullptr ? std::vector<Selection>() : sharding_->rule().all_positions();
}

void plan_all_gather(Plan& plan, int dim, bool native) {
  if (native) {
    plan.make_native(Native::all_gather);
    plan.native_in(Along::whole());
    for (int peer = 0; peer < plan.ranks; ++peer)
      plan.native_out(Along::slot(dim, peer, plan.ranks));
    return;
  }
  plan.send_to_all(Along::whole());
  for (int peer = 0; peer < plan.ranks; ++peer)
    plan.receive(peer, Along::slot(dim, peer, plan.ranks));
}

// Every rank sends all it holds; each part lands where its owner's positions are.
void plan_unshard(Plan& plan, const Split& split) {
  plan.send_to_all(split.slots(plan.me));
  split.for_each_rank([&](int peer, Along positions) { plan.receive(peer, std::move(positions)); });
}

// A position goes from its old owner to its new one.
void plan_reshard(Plan& plan, const Sharding& from, const Sharding& to, int dim) {
  std::vector<Selection> leaving = slots_by_holder(from.rule(), plan.me, to.rule());
  std::vector<Selection> arriving = slots_by_holder(to.rule(), plan.me, from.rule());
  for (int peer = 0; peer < plan.ranks; ++peer) {
    plan.send(peer, Along::positions(dim, std::move(leaving[peer])));
    plan.receive(peer, Along::positions(dim, std::move(arriving[peer])));
  }
}

void plan_gather(Plan& plan, const Split& split, int root) {
  plan.send(root, split.slots(plan.me));
  if (plan.me != root) return;
  split.for_each_rank([&](int peer, Along positions) { plan.receive(peer, std::move(positions)); });
}

void plan_scatter(Plan& plan, const Split& split, int root) {
  plan.receive(root, split.slots(plan.me));
  if (plan.me != root) return;
  split.for_each_rank([&](int peer, Along positions) { plan.send(peer, std::move(positions)); });
}

// A peer gets its positions of one axis, of all that this rank holds of the other.
void plan_all_to_all(Plan& plan, const Split& split, const Split& concat, bool one_axis) {
  const Cut held = one_axis ? Cut() : plan.share(concat.slots(plan.me));
  const Cut wanted = one_axis ? Cut() : plan.share(split.slots(plan.me));
  split.for_each_rank([&](int peer, Along cut) { plan.send(peer, std::move(cut), held); });
  concat.for_each_rank([&](int peer, Along cut) { plan.receive(peer, std::move(cut), wanted); });
}

void plan_native_all_to_all(Plan& plan, const Split& split, const Split& concat) {
  plan.make_native(Native::all_to_all);
  split.for_each_rank([&](int /*peer*/, Along cut) { plan.native_in(std::move(cut)); });
  concat.for_each_rank([&](int /*peer*/, Along cut) { plan.native_out(std::move(cut)); });
}

void plan_broadcast(Plan& plan, int root, bool native) {
  if (native) plan.make_native(Native::broadcast, root);
  if (plan.me == root)
    return native ? plan.native_in(Along::whole()) : plan.send_to_all(Along::whole());
  return native ? plan.native_out(Along::whole()) : plan.receive(root, Along::whole());
}

void plan_reduce_scatter(Plan& plan, const Split& split, Op op) {
  plan.make_native(Native::reduce_scatter, 0, op);
  split.for_each_rank([&](int /*peer*/, Along cut) { plan.native_in(std::move(cut)); });
  plan.native_out(split.slots(plan.me));
}

void plan_exchange(Plan& plan, const std::vector<Partner>& partners, RowList rows) {
  for (const Partner& partner : partners) {
    plan.send(partner.rank, sent_rows(partner, rows));
    plan.receive(partner.rank, received_rows(partner));
  }
}

void plan_exchange_back(Plan& plan, const std::vector<Partner>& partners, RowList rows) {
  for (const Partner& partner : partners) {
    plan.send(partner.rank, received_rows(partner));
    plan.receive(partner.rank, sent_rows(partner, rows));
  }
}

}  // namespace riffle::detail
