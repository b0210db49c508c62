#include "comm/src/stages/lattice.hpp"

namespace riffle::detail {

bool Lattice::suits(const GridState& grid) {
  if (!grid.partition->is_lattice_of_ranks(grid.whole)) return false;
  const Cells box = grid.box(0);
  int cut_axes = 0;
  for (int axis = 0; axis < grid.axes(); ++axis) {
    cut_axes += box.extent(axis) < grid.whole.extent(axis) ? 1 : 0;
  }
  return cut_axes > 1;
}

Lattice::Lattice(const GridState& grid, int me)
    : partition_(grid.partition), box_(grid.box(me)), me_(me) {
  RecycledVector<int> holders;
  for (int axis = 0; axis < grid.axes(); ++axis) {
    const Index cells = grid.whole.extent(axis);
    for (const int side : {0, 1}) {
      const Index next = side == 0 ? box_.begin[axis] - 1 : box_.end[axis];
      Cells cell = box_;
      if (grid.periodic[axis] || (next >= 0 && next < cells)) {
        cell.end[axis] = (cell.begin[axis] = (next + cells) % cells) + 1;
      }
      holders.clear();
      partition_->add_holders(cell, holders);
      beyond_[axis][side] = holders[0];
    }
  }
}

bool Lattice::is_adjacent(int rank) const {
  const Cells box = partition_->box(rank);
  for (int axis = 0; axis < box.axes; ++axis) {
    const auto is_level = [&](int other) {
      return partition_->box(other).begin[axis] == box.begin[axis];
    };
    if (box.begin[axis] != box_.begin[axis] &&
        std::none_of(beyond_[axis].begin(), beyond_[axis].end(), is_level))
      return false;
  }
  return true;
}

Rounds Lattice::rounds() const {
  Rounds rounds;
  for (int axis = box_.axes - 1; axis >= 0; --axis) {
    const auto [below, above] = beyond_[axis];
    if (below == me_ && above == me_) continue;
    Round& round = rounds.emplace_back();
    round.axis = axis;
    if (below != me_) round.sends.push_back({below, {}, {}});
    if (above != me_ && above != below) round.sends.push_back({above, {}, {}});
    round.receives = round.sends;
  }
  return rounds;
}

}  // namespace riffle::detail
