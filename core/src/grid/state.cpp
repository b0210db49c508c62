#include "core/src/grid/state.hpp"

namespace riffle::detail {
namespace {

/// Adds the holders of cells that may pass the grid's edges on the axes from `axis` on.
void add_holders_of_images(const GridState& grid, Cells cells, int axis,
                           RecycledVector<int>& ranks) {
  if (axis == grid.axes()) return grid.partition->add_holders(cells, ranks);
  const Index extent = grid.whole.extent(axis);
  const Index begin = cells.begin[axis];
  const Index end = cells.end[axis];
  const auto add = [&](Index from, Index to) {
    cells.begin[axis] = std::max<Index>(from, 0);
    cells.end[axis] = std::min(to, extent);
    add_holders_of_images(grid, cells, axis + 1, ranks);
  };
  if (grid.periodic[axis] && end - begin >= extent) return add(0, extent);
  add(begin, end);
  if (grid.periodic[axis] && begin < 0) add(begin + extent, extent);
  if (grid.periodic[axis] && end > extent) add(0, end - extent);
}

void grow(Cells& cells, int axis, Index width) {
  cells.begin[axis] -= width;
  cells.end[axis] += width;
}

}  // namespace

Cells GridState::stored(int rank) const {
  Cells cells = box(rank);
  if (cells.empty()) return {axes()};
  for (int axis = 0; axis < axes(); ++axis) grow(cells, axis, halo[axis]);
  return cells;
}

RecycledVector<int> GridState::holders(const Cells& cells) const {
  RecycledVector<int> ranks;
  partition->add_holders(cells, ranks);
  std::sort(ranks.begin(), ranks.end());
  return ranks;
}

RecycledVector<int> GridState::neighbours(int rank, Stencil stencil) const {
  const Cells own = box(rank);
  if (own.empty()) return {};
  RecycledVector<int> ranks;
  Cells reach = own;
  for (int axis = 0; axis < axes(); ++axis) {
    if (stencil == Stencil::star) reach = own;
    grow(reach, axis, std::max<Index>(halo[axis], 1));
    if (stencil == Stencil::star || axis + 1 == axes()) {
      add_holders_of_images(*this, reach, 0, ranks);
    }
  }
  ranks.erase(std::remove(ranks.begin(), ranks.end(), rank), ranks.end());
  std::sort(ranks.begin(), ranks.end());
  ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
  return ranks;
}

}  // namespace riffle::detail
