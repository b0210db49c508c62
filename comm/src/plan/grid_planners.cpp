#include "comm/src/plan/grid_planners.hpp"

namespace riffle::detail {

LinkEnd::LinkEnd(const GridState& grid, int slot, const Link& link, End end, PlanBuilder* plan) {
  if (grid.has_box_axis) alongs_[count_++] = Along::run(0, slot, 1);
  for (int i = 0; i < link.axes; ++i) {
    const int axis = grid.first_axis() + i;
    const Index size = link.along[i].size;
    const auto [first, second] = link.along[i].at(end);
    if (!link.along[i].twice) {
      alongs_[count_++] = Along::run(axis, first, size);
      continue;
    }
    Selection both;
    both.append({first, 2 * size, size, second - first});
    alongs_[count_++] = plan->positions(axis, std::move(both));
  }
}

GridPlanner::GridPlanner(Span<MappedFields> sets, int me) : sets_(sets), me_(me) {
  auto& [at_copies, at_originals] = pairs_;
  for (const MappedFields& set : sets) {
    add_pairs(set.mapping, End::copies, me, at_copies);
    if (!set.mapping.stencil) add_pairs(set.mapping, End::originals, me, at_originals);
  }
  sort_pairs(at_copies);
  // In a halo, a box is near those that are near it.
  if (sets[0].mapping.stencil) {
    at_originals = at_copies;
    for (BoxPair& pair : at_originals) std::swap(pair.copies, pair.originals);
  }
  sort_pairs(at_originals);
}

RecycledVector<int> GridPlanner::peers() const {
  RecycledVector<int> ranks;
  for (const BoxPair& pair : pairs_[0]) {
    if (pair.peer != me_ && (ranks.empty() || ranks.back() != pair.peer))
      ranks.push_back(pair.peer);
  }
  return ranks;
}

BoxCopies GridPlanner::copies(PlanBuilder& plan, End from, Memory memory, Pool* scratch) const {
  // A GPU is fastest with plain boxes, and has no cache lines to keep from one face to the next.
  PlanBuilder* const pairing = memory == Memory::host && scratch == nullptr ? &plan : nullptr;
  const auto ends = [&](End end) {
    return [this, pairing, end, is_merged = scratch != nullptr](const auto& visit) {
      for_each_end(end, pairing, [&](const BoxPair& pair, const MappedFields& set, Alongs box) {
        const int place = is_merged ? set.mapping.copies->partition->place_in_list(pair.copies) : 0;
        visit(BoxEnd{pair.peer, set.fields, box, nullptr, is_merged, false, place});
      });
    };
  };
  BoxCopies all{ends(from), ends(from == End::copies ? End::originals : End::copies)};
  all.are_many = memory == Memory::host && has_many_boxes();
  all.scratch = scratch;
  return all;
}

std::uint64_t GridPlanner::order_of_lists() const {
  std::uint64_t hash = 0;
  for (const MappedFields& set : sets_)
    hash = 3 * hash + set.mapping.copies->partition->order_of_list();
  return hash;
}

}  // namespace riffle::detail
