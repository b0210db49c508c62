#include "comm/src/plan/grid_planners.hpp"

#include "comm/src/plan/halo_links.hpp"
#include "comm/src/plan/merges.hpp"

namespace riffle::detail {
namespace {

using End = Start HaloLink::Axis::*;
constexpr End ghosts = &HaloLink::Axis::ghosts;
constexpr End owned = &HaloLink::Axis::owned;

/// One end of a link, as a box of this rank's tensors.
class EndOf {
 public:
  EndOf(PlanBuilder& plan, const HaloLink& link, End end) : axes_(link.axes) {
    for (int axis = 0; axis < axes_; ++axis) {
      const Index size = link.along[axis].size;
      const auto [first, second] = link.along[axis].*end;
      if (!link.along[axis].twice) {
        alongs_[axis] = Along::run(axis, first, size);
        continue;
      }
      Selection both;
      both.append({first, 2 * size, size, second - first});
      alongs_[axis] = plan.positions(axis, std::move(both));
    }
  }
  operator Alongs() const { return {alongs_.data(), static_cast<std::size_t>(axes_)}; }

 private:
  int axes_;
  std::array<Along, max_rank> alongs_;
};

/// Calls `visit(peer, link)` for the links that have one end on this rank, by ascending peer. A
/// rank may be its own peer.
template <class Visitor>
void for_each_link_at(End end, int me, const Halo& halo, bool paired, const Visitor& visit) {
  const auto visit_peer = [&](int peer) {
    for_each_link(halo.grid, end == ghosts ? me : peer, end == ghosts ? peer : me, halo.stencil,
                  paired, [&](const HaloLink& link) { visit(peer, link); });
  };
  const int* const later = std::lower_bound(halo.neighbours.begin(), halo.neighbours.end(), me);
  std::for_each(halo.neighbours.begin(), later, visit_peer);
  visit_peer(me);
  std::for_each(later, halo.neighbours.end(), visit_peer);
}

// A GPU is fastest with plain boxes, and has no cache lines to keep from one face to the next.
void move_along_links(PlanBuilder& plan, const Halo& halo, End from, End to) {
  const bool paired = halo.memory == Memory::host;
  for_each_link_at(from, plan.me(), halo, paired, [&](int peer, const HaloLink& link) {
    plan.send(peer, EndOf(plan, link, from));
  });
  for_each_link_at(to, plan.me(), halo, paired, [&](int peer, const HaloLink& link) {
    plan.receive(peer, EndOf(plan, link, to));
  });
}

/// Calls `visit(peer, box)` for each part of this rank's box in one grid that a rank holds in the
/// other.
template <class Visitor>
void for_each_share(int me, const GridState& grid, const GridState& other, const Visitor& visit) {
  const Cells mine = grid.box(me);
  const PerAxis origin = grid.stored(me).begin;
  for (const int peer : other.holders(mine)) {
    visit(peer, BoxOf(mine.within(other.box(peer)), origin));
  }
}

}  // namespace

BoxOf::BoxOf(const Cells& cells, const PerAxis& origin) : axes_(cells.axes) {
  const bool empty = cells.empty();
  for (int axis = 0; axis < axes_; ++axis) {
    alongs_[axis] = empty ? Along::run(axis, 0, 0)
                          : Along::run(axis, cells.begin[axis] - origin[axis], cells.extent(axis));
  }
}

BoxOf interior(const GridState& grid, int rank) {
  return BoxOf(grid.box(rank), grid.stored(rank).begin);
}

void plan_fill_halo(PlanBuilder& plan, const Halo& halo) {
  move_along_links(plan, halo, owned, ghosts);
}

void plan_fold_halo(PlanBuilder& plan, const Halo& halo, Combine combine) {
  plan.combine_by(combine == Combine::add ? Write::add : Write::replace, true);
  move_along_links(plan, halo, ghosts, owned);
}

void plan_fold_halo_by_merging(PlanBuilder& plan, const Halo& halo, Combine combine,
                               const Tensors& fields, Pool& pool) {
  for_each_link_at(ghosts, plan.me(), halo, false, [&](int peer, const HaloLink& link) {
    plan.send(peer, EndOf(plan, link, ghosts));
  });
  RecycledVector<ArrivingBox> arriving;
  for_each_link_at(owned, plan.me(), halo, false, [&](int peer, const HaloLink& link) {
    Cells cells{link.axes};
    for (int axis = 0; axis < link.axes; ++axis) {
      cells.begin[axis] = link.along[axis].owned.first;
      cells.end[axis] = cells.begin[axis] + link.along[axis].size;
    }
    arriving.push_back({peer, cells});
  });
  receive_and_merge(plan, arriving, fields, combine, pool);
}

// A cell goes from its old owner to its new one.
void plan_reshard(PlanBuilder& plan, const GridState& from, const GridState& to) {
  for_each_share(plan.me(), from, to, [&](int peer, Alongs box) { plan.send(peer, box); });
  for_each_share(plan.me(), to, from, [&](int peer, Alongs box) { plan.receive(peer, box); });
}

void plan_gather(PlanBuilder& plan, const GridState& grid, int root) {
  plan.converge();
  plan.send(root, interior(grid, plan.me()));
  if (plan.me() != root) return;
  for (int peer = 0; peer < plan.ranks(); ++peer) plan.receive(peer, BoxOf(grid.box(peer)));
}

void plan_scatter(PlanBuilder& plan, const GridState& grid, int root) {
  plan.receive(root, interior(grid, plan.me()));
  if (plan.me() != root) return;
  for (int peer = 0; peer < plan.ranks(); ++peer) plan.send(peer, BoxOf(grid.box(peer)));
}

}  // namespace riffle::detail
