// Two boxes overlap where they do so on every axis. So each axis is worked out alone, and the links
// are all combinations of the answers.
#include "comm/src/plan/halo_links.hpp"

#include <cstdlib>

namespace riffle::detail {
namespace {

using Overlaps = SmallVector<HaloLink::Axis, 3>;

/// A rank with ghosts, and one with cells.
struct Parties {
  const GridState& grid;
  Cells holder;
  Cells owner;
  bool paired;
};

/// Lists where the owner's periodic images meet the holder's box, grown by `width`, on one axis.
void find_overlaps(const Parties& parties, int axis, Index width, Overlaps& overlaps) {
  const auto& [grid, holder, owner, paired] = parties;
  const Index halo = grid.halo[axis];
  const Index period = grid.whole.extent(axis);
  const Index low = holder.begin[axis] - width;
  const Index high = holder.end[axis] + width;
  const Index farthest = grid.periodic[axis] ? (width + period - 1) / period * period : 0;
  overlaps.clear();
  for (Index shift = -farthest; shift <= farthest; shift += period) {
    const Index begin = std::max(low, owner.begin[axis] + shift);
    const Index end = std::min(high, owner.end[axis] + shift);
    if (begin >= end) continue;
    overlaps.push_back({{begin - holder.begin[axis] + halo, 0},
                        {begin - shift - owner.begin[axis] + halo, 0},
                        end - begin,
                        false});
  }
  if (overlaps.size() < 2) return;
  HaloLink::Axis& first = overlaps[0];
  const HaloLink::Axis last = overlaps.back();
  if (first.size != last.size || std::abs(first.owned.first - last.owned.first) < last.size) return;
  if (!paired) {
    std::rotate(overlaps.begin() + 1, overlaps.end() - 1, overlaps.end());
    return;
  }
  first.ghosts.second = last.ghosts.first;
  first.owned.second = last.owned.first;
  first.twice = true;
  overlaps.pop_back();
}

bool links_cells_to_themselves(const HaloLink& link) {
  return std::all_of(link.along.begin(), link.along.begin() + link.axes,
                     [](const auto& axis) { return axis.ghosts.first == axis.owned.first; });
}

}  // namespace

void for_each_link(const GridState& grid, int holder, int owner, Stencil stencil, bool paired,
                   const std::function<void(const HaloLink&)>& visit) {
  const Parties parties{grid, grid.box(holder), grid.box(owner), paired};
  if (parties.holder.empty() || parties.owner.empty()) return;
  const int axes = grid.axes();
  const bool is_star = stencil == Stencil::star;
  std::array<Overlaps, max_rank> overlaps;
  // A star has an arm for each axis, which is the box grown along that axis alone.
  for (int arm = 0; arm < (is_star ? axes : 1); ++arm) {
    Cells choices{axes};
    for (int axis = 0; axis < axes; ++axis) {
      find_overlaps(parties, axis, is_star && axis != arm ? 0 : grid.halo[axis], overlaps[axis]);
      choices.end[axis] = static_cast<Index>(overlaps[axis].size());
    }
    choices.for_each([&](const PerAxis& choice) {
      HaloLink link{axes, {}};
      for (int axis = 0; axis < axes; ++axis) link.along[axis] = overlaps[axis][choice[axis]];
      if (holder != owner || !links_cells_to_themselves(link)) visit(link);
    });
  }
}

}  // namespace riffle::detail
