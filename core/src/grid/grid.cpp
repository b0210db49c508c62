#include <riffle/grid.hpp>

#include <limits>

#include "core/src/arguments.hpp"
#include "core/src/arithmetic.hpp"
#include "core/src/grid/state.hpp"

namespace riffle {

using namespace detail;

namespace {

/// Of an extent or a halo. Sums of a few of them cannot overflow.
constexpr Index longest = Index{1} << 60;

template <class Body>
auto of_grid(const char* name, const Body& body) try {
  return body();
} catch (...) {
  rethrow_with(text("riffle::Grid::", name));
}

PerAxis one_for_each_axis(const char* name, const std::vector<Index>& values, int axes,
                          Index least = -longest, Index most = longest) {
  if (size_of(values) != axes) {
    reject(name, " has ", values.size(), " entries, but the grid has ", axes, " axes");
  }
  PerAxis result{};
  for (int axis = 0; axis < axes; ++axis) {
    const Index value = result[axis] = values[axis];
    if (value < least) reject(name, '[', axis, "] is ", value, ", and must be at least ", least);
    if (value > most) reject(name, '[', axis, "] is ", value, ", and must be at most ", most);
  }
  return result;
}

std::vector<Index> listed(const PerAxis& values, int axes) {
  return {values.begin(), values.begin() + axes};
}

void require_ranks(Index ranks) {
  if (ranks < 1) reject("there must be at least one rank, not ", ranks);
  if (ranks > std::numeric_limits<int>::max()) reject(ranks, " ranks are more than MPI can have");
}

/// A halo's plan has a box for each periodic image of the grid that it reaches into. A halo of 10
/// round a single cell in three dimensions stays within this.
constexpr double most_images = 10000;

GridState with_few_images(GridState grid) {
  double images = 1;
  for (int axis = 0; axis < grid.axes(); ++axis) {
    const Index period = grid.whole.extent(axis);
    if (!grid.periodic[axis] || period == 0) continue;
    images *= 1 + 2 * static_cast<double>(divide_up(grid.halo[axis], period));
  }
  if (images <= most_images) return grid;
  reject("a halo of ", shape_of(grid.halo, grid.axes()), " round the extents ",
         shape_of(grid.whole.end, grid.axes()), " reaches into ", images,
         " periodic images of the grid, and may reach into ", most_images);
}

}  // namespace

Cells detail::whole_of(const IndexList& extents) {
  if (extents.size() < 1 || extents.size() > max_rank) {
    reject("a grid has 1 to ", max_rank, " axes, not ", extents.size());
  }
  const auto axes = static_cast<int>(extents.size());
  return {axes, {}, one_for_each_axis("extents", extents.values(), axes, 0)};
}

Cells detail::cells_of(const Box& box, int rank, const Cells& whole) {
  if (box.begin.empty() && box.end.empty()) return {whole.axes};
  if (size_of(box.begin) != whole.axes || size_of(box.end) != whole.axes) {
    reject("the box of rank ", rank, " has ", box.begin.size(), " entries in begin and ",
           box.end.size(), " in end, but the grid has ", whole.axes, " axes");
  }
  Cells cells{whole.axes};
  for (int axis = 0; axis < whole.axes; ++axis) {
    const Index begin = cells.begin[axis] = box.begin[axis];
    const Index end = cells.end[axis] = box.end[axis];
    if (0 <= begin && begin <= end && end <= whole.end[axis]) continue;
    reject("the box of rank ", rank, " goes from ", begin, " to ", end, " on axis ", axis,
           ", where the grid goes from 0 to ", whole.end[axis]);
  }
  return cells;
}

GridState detail::state_for_boxes(const IndexList& extents, const std::vector<Box>& boxes) {
  const Cells whole = whole_of(extents);
  require_ranks(size_of(boxes));
  std::vector<Cells> cells(boxes.size());
  for (int rank = 0; rank < size_of(boxes); ++rank) {
    cells[rank] = cells_of(boxes[rank], rank, whole);
  }
  return {whole, listed_partition(std::move(cells))};
}

Grid::Grid(const GridState& state) : state_(std::make_shared<GridState>(state)) {}

Grid Grid::blocks(const IndexList& extents, const IndexList& ranks_per_axis) {
  return of_grid("blocks", [&] {
    const Cells whole = whole_of(extents);
    const PerAxis parts =
        one_for_each_axis("ranks_per_axis", ranks_per_axis.values(), whole.axes, 1);
    Index ranks = 1;
    for (int axis = 0; axis < whole.axes; ++axis) ranks = checked_product(ranks, parts[axis]);
    require_ranks(ranks);
    return Grid({whole, block_partition(whole, parts)});
  });
}

Grid Grid::compact(const IndexList& extents, int ranks) {
  return of_grid("compact", [&] {
    const Cells whole = whole_of(extents);
    require_ranks(ranks);
    return Grid({whole, block_partition(whole, most_compact(whole, ranks))});
  });
}

Grid Grid::from_boxes(const IndexList& extents, const std::vector<Box>& boxes) {
  return of_grid("from_boxes", [&] { return Grid(state_for_boxes(extents, boxes)); });
}

Grid Grid::periodic(const IndexList& flags) const {
  return of_grid("periodic", [&] {
    const PerAxis values = one_for_each_axis("flags", flags.values(), axes(), 0, 1);
    GridState state = *state_;
    for (int axis = 0; axis < axes(); ++axis) state.periodic[axis] = values[axis] != 0;
    return Grid(with_few_images(state));
  });
}

Grid Grid::with_halo(const IndexList& widths) const {
  return of_grid("with_halo", [&] {
    GridState state = *state_;
    state.halo = one_for_each_axis("widths", widths.values(), axes(), 0);
    return Grid(with_few_images(state));
  });
}

int Grid::axes() const { return state_->axes(); }
int Grid::ranks() const { return state_->partition->ranks(); }
std::vector<Index> Grid::extents() const { return listed(state_->whole.end, axes()); }
std::vector<Index> Grid::halo() const { return listed(state_->halo, axes()); }

bool Grid::is_periodic(int axis) const {
  if (axis < 0 || axis >= axes()) {
    reject("riffle::Grid::is_periodic: the grid has ", axes(), " axes, and so no axis ", axis);
  }
  return state_->periodic[axis];
}

Box Grid::box(int rank) const {
  of_grid("box", [&] { require_rank("rank", rank, ranks()); });
  const Cells cells = state_->box(rank);
  return {listed(cells.begin, axes()), listed(cells.end, axes())};
}

int Grid::owner(const IndexList& cell) const {
  return of_grid("owner", [&] {
    Cells one{axes(), one_for_each_axis("cell", cell.values(), axes())};
    for (int axis = 0; axis < axes(); ++axis) {
      const Index extent = state_->whole.extent(axis);
      Index& position = one.begin[axis];
      if (state_->periodic[axis] && extent > 0) position = (position % extent + extent) % extent;
      if (position < 0 || position >= extent) {
        reject("position ", position, " is outside extent ", extent, " on axis ", axis);
      }
      one.end[axis] = position + 1;
    }
    const RecycledVector<int> holders = state_->holders(one);
    return holders.empty() ? -1 : holders[0];
  });
}

std::vector<int> Grid::neighbours(int rank) const {
  of_grid("neighbours", [&] { require_rank("rank", rank, ranks()); });
  const RecycledVector<int> found = state_->neighbours(rank, Stencil::box);
  return {found.begin(), found.end()};
}

std::vector<Index> Grid::local_extents(int rank) const {
  of_grid("local_extents", [&] { require_rank("rank", rank, ranks()); });
  const Cells stored = state_->stored(rank);
  std::vector<Index> result(axes());
  for (int axis = 0; axis < axes(); ++axis) result[axis] = stored.extent(axis);
  return result;
}

}  // namespace riffle
