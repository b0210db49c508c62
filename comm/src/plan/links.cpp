// Two boxes overlap where they do so on every axis. So each axis is worked out alone, and the links
// are all combinations of the answers.
#include "comm/src/plan/links.hpp"

#include <cstdlib>
#include <tuple>

#include "core/src/grid/ownership.hpp"

namespace riffle::detail {
namespace {

using Overlaps = SmallVector<Link::Axis, 4>;

/// One axis of a pair of boxes.
struct PairAxis {
  /// For the points from `begin` to `end`, which are those of the originals moved on by `shift`.
  void add(Overlaps& overlaps, Index begin, Index end, Index shift, bool is_outside) const {
    if (begin >= end) return;
    const Index copy = begin - holder.begin[axis] + mapping.copies->below[axis];
    const Index original = begin - shift - owner.begin[axis] + mapping.originals->below[axis];
    overlaps.push_back({{copy, 0}, {original, 0}, end - begin, false, is_outside});
  }

  const Mapping& mapping;
  const Cells& holder;  ///< The cells of the box with the copies.
  const Cells& owner;
  int axis;
  /// If so, a link first has all the points that the owner touches, and is cut down afterwards.
  bool is_at_holes;
};

/// The top point of a box comes with its last cell, if the box has it as its own.
void find_shared_cells(const PairAxis& pair, Overlaps& overlaps) {
  const auto& [mapping, holder, owner, axis, is_at_holes] = pair;
  const GridState& grid = *mapping.copies;
  const Index begin = std::max(holder.begin[axis], owner.begin[axis]);
  const Index end = std::min(holder.end[axis], owner.end[axis]);
  const bool has_top = grid.keeps_shared || (!grid.periodic[axis] && end == grid.whole.end[axis]);
  if (begin >= end) return;
  pair.add(overlaps, begin, end + (has_top && end == holder.end[axis] ? grid.staggered[axis] : 0),
           0, false);
}

/// In its place where there are holes: all points that both boxes touch. Across a periodic edge,
/// the top point of one is the first of the other, unless each box keeps its own.
void find_touching_points(const PairAxis& pair, Overlaps& overlaps) {
  const auto& [mapping, holder, owner, axis, is_at_holes] = pair;
  const GridState& grid = *mapping.copies;
  const Index top = holder.end[axis] + grid.staggered[axis];
  const Index owners_top = owner.end[axis] + mapping.originals->staggered[axis];
  const Index period = grid.whole.end[axis];
  for (const Index shift : {-period, Index{0}, period}) {
    if (shift != 0 && (!grid.periodic[axis] || grid.keeps_shared)) continue;
    pair.add(overlaps, std::max(holder.begin[axis], owner.begin[axis] + shift),
             std::min(top, owners_top + shift), shift, false);
  }
}

/// For a call along another axis, whose boxes line up. It takes the points as they are.
void find_carried_points(const PairAxis& pair, Overlaps& overlaps) {
  const auto& [mapping, holder, owner, axis, is_at_holes] = pair;
  const GridState& grid = *mapping.copies;
  if (holder.begin[axis] != owner.begin[axis]) return;
  const bool with_ghosts = grid.carries(axis) && mapping.stencil == Stencil::box;
  const Index top = holder.end[axis] + grid.staggered[axis];
  Index low = holder.begin[axis] - (with_ghosts ? grid.moved_below(axis) : 0);
  Index high = top + (with_ghosts ? grid.moved_above(axis) : 0);
  if (grid.spares_outer_ghosts && !grid.periodic[axis]) {
    low = std::max<Index>(low, 0);
    high = std::min(high, grid.whole.end[axis] + grid.staggered[axis]);
  }
  pair.add(overlaps, low, high, 0, false);
}

/// Lists where the periodic images of the owner's points meet the holder's points and ghosts.
void find_images(const PairAxis& pair, Overlaps& overlaps) {
  const auto& [mapping, holder, owner, axis, is_at_holes] = pair;
  const GridState& grid = *mapping.copies;
  const Index period = grid.whole.end[axis];
  const Index bottom = holder.begin[axis];
  const Index top = holder.end[axis] + grid.staggered[axis];
  const Index low = bottom - grid.moved_below(axis);
  const Index high = top + grid.moved_above(axis);
  const bool has_last_point = is_at_holes || (!grid.periodic[axis] && owner.end[axis] == period);
  const Index owned_end = owner.end[axis] + (has_last_point ? grid.staggered[axis] : 0);
  const bool tells_sides_apart = grid.keeps_shared || mapping.stencil == Stencil::star;
  Index shift = 0;
  while (grid.periodic[axis] && owned_end + shift - period > low) shift -= period;
  do {
    const Index begin = std::max(low, owner.begin[axis] + shift);
    const Index end = std::min(high, owned_end + shift);
    if (tells_sides_apart) {
      pair.add(overlaps, begin, std::min(end, bottom), shift, true);
      pair.add(overlaps, std::max(begin, bottom), std::min(end, top), shift, false);
      pair.add(overlaps, std::max(begin, top), end, shift, true);
    } else {
      pair.add(overlaps, begin, end, shift, false);
    }
    shift += period;
  } while (grid.periodic[axis] && owner.begin[axis] + shift < high);
}

void pair_up(Overlaps& overlaps, bool paired) {
  if (overlaps.size() < 2) return;
  Link::Axis& first = overlaps[0];
  const Link::Axis last = overlaps.back();
  if (first.size != last.size || first.is_outside != last.is_outside ||
      std::abs(first.originals.first - last.originals.first) < last.size) {
    return;
  }
  if (!paired) {
    std::rotate(overlaps.begin() + 1, overlaps.end() - 1, overlaps.end());
    return;
  }
  first.copies.second = last.copies.first;
  first.originals.second = last.originals.first;
  first.twice = true;
  overlaps.pop_back();
}

/// Whether the copies of a halo's link are ghosts that the call covers.
bool is_covered(const Mapping& halo, const BoxPair& pair, const Link& link) {
  const auto count = [&](const auto& holds) {
    return std::count_if(link.along.begin(), link.along.begin() + link.axes, holds);
  };
  const auto outside = count([](const Link::Axis& axis) { return axis.is_outside; });
  if (halo.stencil == Stencil::star && outside > 1) return false;
  if (halo.copies->keeps_shared) return outside > 0;
  return pair.copies != pair.originals || count([](const Link::Axis& axis) {
                                            return axis.copies.first != axis.originals.first;
                                          }) > 0;
}

/// One end of a link, as points of the whole grid.
Cells points_of(const Link& link, End end, const GridState& grid, const Cells& box) {
  Cells points{link.axes};
  for (int axis = 0; axis < link.axes; ++axis) {
    points.begin[axis] = link.along[axis].at(end).first + box.begin[axis] - grid.below[axis];
    points.end[axis] = points.begin[axis] + link.along[axis].size;
  }
  return points;
}

/// The link for `part` of those points.
Link part_of(Link link, const Cells& points, const Cells& part) {
  for (int axis = 0; axis < link.axes; ++axis) {
    link.along[axis].copies.first += part.begin[axis] - points.begin[axis];
    link.along[axis].originals.first += part.begin[axis] - points.begin[axis];
    link.along[axis].size = part.extent(axis);
  }
  return link;
}

/// Visits the parts of a link whose originals belong to their box. Between two grids, the copies
/// must be their box's own too.
void for_each_owned_link(const Mapping& mapping, const Cells& holder, const Cells& owner,
                         const Link& whole, const std::function<void(const Link&)>& visit) {
  const GridState& from = *mapping.originals;
  const GridState& to = *mapping.copies;
  const auto visit_originals = [&](const Link& link, AxisSet prefers_below) {
    const Cells points = points_of(link, End::originals, from, owner);
    Cells sought = points;
    // A call along one axis takes the points of the others as they are.
    const auto is_carried = [&](int axis) {
      return mapping.stencil && from.along != GridState::all_axes && axis != from.along;
    };
    for (int axis = 0; axis < link.axes; ++axis) {
      if (is_carried(axis)) sought.end[axis] = (sought.begin[axis] = owner.begin[axis]) + 1;
    }
    const bool wraps = mapping.stencil || !from.keeps_shared;
    for_each_owned_part({from, owner, wraps, prefers_below}, sought, [&](Cells part) {
      for (int axis = 0; axis < link.axes; ++axis) {
        if (!is_carried(axis)) continue;
        part.begin[axis] = points.begin[axis];
        part.end[axis] = points.end[axis];
      }
      visit(part_of(link, points, part));
    });
  };
  if (mapping.stencil) return visit_originals(whole, 0);

  const Cells copies = points_of(whole, End::copies, to, holder);
  if (to.keeps_shared) {
    // The top point of a box comes with its last cell.
    return for_each_face({to, holder, false, 0}, copies, [&](const Cells& face, AxisSet tops) {
      visit_originals(part_of(whole, copies, face), tops);
    });
  }
  for_each_owned_part({to, holder, true, 0}, copies,
                      [&](const Cells& part) { visit_originals(part_of(whole, copies, part), 0); });
}

bool has_points_at_holes(const Mapping& mapping) {
  return mapping.copies->has_points_at_holes() || mapping.originals->has_points_at_holes();
}

}  // namespace

void add_pairs(const Mapping& mapping, End end, int rank, RecycledVector<BoxPair>& pairs) {
  const GridState& mine = *(end == End::copies ? mapping.copies : mapping.originals);
  const GridState& theirs = *(end == End::copies ? mapping.originals : mapping.copies);
  RecycledVector<int> others;
  const auto [first, last] = mine.partition->boxes_of(rank);
  for (int box = first; box < last; ++box) {
    others.clear();
    if (mapping.stencil) {
      mine.add_near_boxes(box, *mapping.stencil, others);
    } else if (has_points_at_holes(mapping) && !mine.box(box).empty()) {
      Cells touched = mine.box(box);
      for (int axis = 0; axis < touched.axes; ++axis) {
        --touched.begin[axis];
        ++touched.end[axis];
      }
      theirs.add_holders_of_images(touched, others);
    } else {
      theirs.partition->add_holders(mine.box(box), others);
    }
    for (const int other : others) {
      const int peer = theirs.partition->owner(other);
      pairs.push_back(end == End::copies ? BoxPair{peer, box, other} : BoxPair{peer, other, box});
    }
  }
}

void sort_pairs(RecycledVector<BoxPair>& pairs) {
  // The two directions between two boxes touch the same cache lines, so they follow each other. The
  // copies of any one box still come in ascending order.
  const auto key = [](const BoxPair& pair) {
    const auto [lower, higher] = std::minmax(pair.copies, pair.originals);
    return std::tuple(pair.peer, lower, higher, pair.copies);
  };
  std::sort(pairs.begin(), pairs.end(),
            [&](const auto& a, const auto& b) { return key(a) < key(b); });
  const auto same = [&](const auto& a, const auto& b) { return key(a) == key(b); };
  pairs.erase(std::unique(pairs.begin(), pairs.end(), same), pairs.end());
}

void for_each_link(const Mapping& mapping, const BoxPair& pair, bool paired,
                   const std::function<void(const Link&)>& visit) {
  const Cells holder = mapping.copies->box(pair.copies);
  const Cells owner = mapping.originals->box(pair.originals);
  const int along = mapping.copies->along;
  const bool is_at_holes = has_points_at_holes(mapping);
  std::array<Overlaps, max_rank> overlaps;
  Cells choices{holder.axes};
  for (int axis = 0; axis < holder.axes; ++axis) {
    const auto find = !mapping.stencil ? (is_at_holes ? find_touching_points : find_shared_cells)
                      : along != GridState::all_axes && axis != along ? find_carried_points
                                                                      : find_images;
    find({mapping, holder, owner, axis, is_at_holes}, overlaps[axis]);
    if (overlaps[axis].empty()) return;
    if (!is_at_holes) pair_up(overlaps[axis], paired);
    choices.end[axis] = static_cast<Index>(overlaps[axis].size());
  }
  Link link;
  link.axes = holder.axes;
  choices.for_each([&](const PerAxis& choice) {
    for (int axis = 0; axis < link.axes; ++axis) link.along[axis] = overlaps[axis][choice[axis]];
    if (mapping.stencil && !is_covered(mapping, pair, link)) return;
    is_at_holes ? for_each_owned_link(mapping, holder, owner, link, visit) : visit(link);
  });
}

}  // namespace riffle::detail
