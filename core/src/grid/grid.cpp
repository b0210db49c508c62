#include <riffle/grid.hpp>

#include <limits>
#include <set>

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
  rethrow_from(text("riffle::Grid::", name));
}

PerAxis one_for_each_axis(const char* name, const std::vector<Index>& values, int axes,
                          Index least = -longest, Index most = longest) {
  if (size_of(values) != axes) {
    reject(name, " has ", values.size(), " entries, but the grid has ", axes, " axes");
  }
  PerAxis result{};
  for (int axis = 0; axis < axes; ++axis) {
    const Index value = result[axis] = values[axis];
    if (value < least)
      reject(entry_of(name, axis), " is ", value, ", and must be at least ", least);
    if (value > most) reject(entry_of(name, axis), " is ", value, ", and must be at most ", most);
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
    images *= 1 + static_cast<double>(divide_up(grid.below[axis], period)) +
              static_cast<double>(divide_up(grid.staggered[axis] + grid.above[axis], period));
  }
  if (images <= most_images) return grid;
  reject("a halo of ", shape_of(grid.below, grid.axes()),
         grid.above == grid.below ? "" : " and " + shape_of(grid.above, grid.axes()),
         " round the extents ", shape_of(grid.whole.end, grid.axes()), " reaches into ", images,
         " periodic images of the grid, and may reach into ", most_images);
}

Box as_box(const Cells& cells) {
  return {listed(cells.begin, cells.axes), listed(cells.end, cells.axes)};
}

void require_axis(const GridState& grid, int axis) {
  if (axis < 0 || axis >= grid.axes())
    reject("the grid has ", grid.axes(), " axes, and so no axis ", counted_axis(axis));
}

/// A rank after the last owner of a grid of many boxes simply has none.
std::pair<int, int> boxes_of(const GridState& grid, int rank) {
  if (rank < 0 || !grid.has_box_axis) require_rank("rank", rank, grid.partition->ranks());
  return grid.partition->boxes_of(rank);
}

/// The number of a rank's only box, or -1.
int only_box(const GridState& grid, int rank, const char* instead) {
  const auto [first, last] = boxes_of(grid, rank);
  if (last - first > 1) reject("rank ", rank, " has ", last - first, " boxes; use ", instead);
  return first < last ? first : -1;
}

Box interior_of(const GridState& grid, int number) {
  if (number < 0) return as_box({grid.axes()});
  Cells points = grid.own_points(number);
  const PerAxis origin = grid.stored(number).begin;
  for (int axis = 0; axis < grid.axes(); ++axis) {
    points.begin[axis] -= origin[axis];
    points.end[axis] -= origin[axis];
  }
  return as_box(points);
}

GridState with_room_for_its_axes(GridState grid) {
  if (grid.leading_axes <= max_rank && grid.first_axis() + grid.axes() <= max_rank) return grid;
  reject("its fields would have ",
         Index{grid.leading_axes} + (grid.has_box_axis ? 1 : 0) + grid.axes(), " axes, of at most ",
         max_rank);
}

}  // namespace

Cells detail::whole_of(const IndexList& extents) {
  if (extents.size() < 1 || extents.size() > max_rank) {
    reject("a grid has 1 to ", max_rank, " axes, not ", extents.size());
  }
  const auto axes = static_cast<int>(extents.size());
  return {axes, {}, one_for_each_axis("extents", extents.values(), axes, 0)};
}

Cells detail::cells_of(const Box& box, const char* kind, Index number, const Cells& whole) {
  if (box.begin.empty() && box.end.empty()) return {whole.axes};
  if (size_of(box.begin) != whole.axes || size_of(box.end) != whole.axes) {
    reject(kind, number, " has ", box.begin.size(), " entries in begin and ", box.end.size(),
           " in end, but the grid has ", whole.axes, " axes");
  }
  Cells cells{whole.axes};
  for (int axis = 0; axis < whole.axes; ++axis) {
    const Index begin = cells.begin[axis] = box.begin[axis];
    const Index end = cells.end[axis] = box.end[axis];
    if (0 <= begin && begin <= end && end <= whole.end[axis]) continue;
    reject(kind, number, " goes from ", counted(begin), " to ", end, " on axis ",
           counted_axis(axis), ", where the grid goes from ", counted(0), " to ", whole.end[axis]);
  }
  return cells;
}

GridState detail::state_for_boxes(const IndexList& extents, const std::vector<Box>& boxes) {
  const Cells whole = whole_of(extents);
  require_ranks(size_of(boxes));
  std::vector<Cells> cells(boxes.size());
  for (int rank = 0; rank < size_of(boxes); ++rank) {
    cells[rank] = cells_of(boxes[rank], "the box of rank ", rank, whole);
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

Grid Grid::from_boxes(const IndexList& extents, const std::vector<Box>& boxes,
                      const IndexList& owners) {
  return of_grid("from_boxes", [&] {
    constexpr Index most = std::numeric_limits<int>::max() - 1;
    const Cells whole = whole_of(extents);
    if (owners.size() != size_of(boxes))
      reject("there are ", owners.size(), " owners for ", boxes.size(), " boxes");
    if (boxes.empty() || size_of(boxes) > most)
      reject("a grid has 1 to ", most, " boxes, not ", boxes.size());
    std::vector<Cells> cells;
    std::vector<int> ranks;
    cells.reserve(boxes.size());
    for (const Index owner : owners.values()) {
      if (owner < 0 || owner > most)
        reject(entry_of("owners", size_of(ranks)), " is ", owner, ", which is no rank");
      cells.push_back(cells_of(boxes[ranks.size()], "box ", counted(size_of(ranks)), whole));
      ranks.push_back(static_cast<int>(owner));
    }
    return Grid(with_room_for_its_axes({whole, listed_partition(std::move(cells), ranks), true}));
  });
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
    state.below = state.above = one_for_each_axis("widths", widths.values(), axes(), 0);
    return Grid(with_few_images(state));
  });
}

Grid Grid::with_halo(const IndexList& low, const IndexList& high) const {
  return of_grid("with_halo", [&] {
    GridState state = *state_;
    state.below = one_for_each_axis("low", low.values(), axes(), 0);
    state.above = one_for_each_axis("high", high.values(), axes(), 0);
    return Grid(with_few_images(state));
  });
}

Grid Grid::with_depth(const IndexList& depths) const {
  return of_grid("with_depth", [&] {
    GridState state = *state_;
    state.depth_below = state.depth_above = one_for_each_axis("depths", depths.values(), axes(), 0);
    return Grid(state);
  });
}

Grid Grid::with_depth(const IndexList& low, const IndexList& high) const {
  return of_grid("with_depth", [&] {
    GridState state = *state_;
    state.depth_below = one_for_each_axis("low", low.values(), axes(), 0);
    state.depth_above = one_for_each_axis("high", high.values(), axes(), 0);
    return Grid(state);
  });
}

Grid Grid::staggered(const IndexList& flags, Shared shared) const {
  return of_grid("staggered", [&] {
    if (shared > Shared::kept)
      reject(static_cast<int>(shared), " is not a value of riffle::Shared");
    GridState state = *state_;
    state.staggered = one_for_each_axis("flags", flags.values(), axes(), 0, 1);
    state.keeps_shared = shared == Shared::kept && state.staggered != PerAxis{};
    return Grid(with_few_images(state));
  });
}

Grid Grid::with_leading_axes(int count) const {
  return of_grid("with_leading_axes", [&] {
    if (count < 0) reject("the count is ", count, ", and must be at least 0");
    GridState state = *state_;
    state.leading_axes = count;
    return Grid(with_room_for_its_axes(state));
  });
}

Grid Grid::along(int axis) const {
  return of_grid("along", [&] {
    require_axis(*state_, axis);
    state_->partition->require_lined_up();
    GridState state = *state_;
    state.go_along(axis);
    return Grid(state);
  });
}

Grid Grid::along(int axis, const IndexList& after) const {
  GridState state = along(axis).state();
  return of_grid("along", [&] {
    state.carried_axes = 0;
    for (const Index other : after.values()) {
      if (other < 0 || other >= axes() || other == axis)
        reject("after has ", counted(other), ", which is none of the grid's other axes");
      state.carried_axes |= 1U << other;
    }
    return Grid(state);
  });
}

int Grid::axes() const { return state_->axes(); }
int Grid::ranks() const { return state_->partition->ranks(); }
std::vector<Index> Grid::extents() const { return listed(state_->whole.end, axes()); }

std::vector<Index> Grid::whole_extents() const {
  std::vector<Index> points = extents();
  for (int axis = 0; axis < axes() && !state_->whole.empty(); ++axis) {
    if (state_->keeps_shared || !state_->periodic[axis]) points[axis] += state_->staggered[axis];
  }
  return points;
}

std::vector<Index> Grid::halo() const {
  if (state_->below == state_->above) return listed(state_->below, axes());
  reject_here("riffle::Grid::halo: the halo is ", shape_of(state_->below, axes()), " below and ",
              shape_of(state_->above, axes()),
              " above; interior(rank) says where a rank's points start");
}

bool Grid::is_periodic(int axis) const {
  of_grid("is_periodic", [&] { require_axis(*state_, axis); });
  return state_->periodic[axis];
}

Box Grid::box(int rank) const {
  const int number = of_grid("box", [&] { return only_box(*state_, rank, "boxes(rank)"); });
  return as_box(number < 0 ? Cells{axes()} : state_->box(number));
}

std::vector<Box> Grid::boxes(int rank) const {
  const auto [first, last] = of_grid("boxes", [&] { return boxes_of(*state_, rank); });
  std::vector<Box> all;
  all.reserve(last - first);
  for (int number = first; number < last; ++number) all.push_back(as_box(state_->box(number)));
  return all;
}

Box Grid::interior(int rank) const {
  return of_grid("interior", [&] {
    return interior_of(*state_, only_box(*state_, rank, "interior(rank, box)"));
  });
}

Box Grid::interior(int rank, int box) const {
  return of_grid("interior", [&] {
    const auto [first, last] = boxes_of(*state_, rank);
    if (box < 0 || box >= last - first)
      reject("rank ", rank, " has ", last - first, " boxes, and so no box ", box);
    return interior_of(*state_, first + box);
  });
}

int Grid::owner(const IndexList& cell) const {
  return of_grid("owner", [&] {
    Cells one{axes(), one_for_each_axis("cell", cell.values(), axes())};
    for (int axis = 0; axis < axes(); ++axis) {
      const Index extent = state_->whole.extent(axis);
      Index& position = one.begin[axis];
      if (state_->periodic[axis] && extent > 0) position = (position % extent + extent) % extent;
      if (position < 0 || position >= extent) {
        reject("position ", counted(position), " is outside extent ", extent, " on axis ",
               counted_axis(axis));
      }
      one.end[axis] = position + 1;
    }
    const RecycledVector<int> holders = state_->holders(one);
    return holders.empty() ? -1 : state_->partition->owner(holders[0]);
  });
}

std::vector<int> Grid::neighbours(int rank) const {
  const auto [first, last] = of_grid("neighbours", [&] { return boxes_of(*state_, rank); });
  GridState whole_halo = *state_;
  whole_halo.along = GridState::all_axes;
  whole_halo.depth_below.fill(GridState::all_ghosts);
  whole_halo.depth_above = whole_halo.depth_below;
  RecycledVector<int> near;
  for (int number = first; number < last; ++number)
    whole_halo.add_near_boxes(number, Stencil::box, near);
  std::set<int> ranks;
  for (const int number : near) ranks.insert(state_->partition->owner(number));
  ranks.erase(rank);
  return {ranks.begin(), ranks.end()};
}

std::vector<Index> Grid::local_extents(int rank) const {
  of_grid("local_extents", [&] { boxes_of(*state_, rank); });
  return listed(state_->local_extents(rank), axes());
}

}  // namespace riffle
