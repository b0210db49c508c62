#include <riffle/domain.hpp>

#include <limits>

#include "core/src/arguments.hpp"
#include "core/src/arithmetic.hpp"
#include "core/src/geometry.hpp"
#include "core/src/grid/state.hpp"
#include "core/src/sharding/held_runs.hpp"

namespace riffle {

using namespace detail;

namespace {

Ruler ruler_for(const GridState& grid, int axis, double low, double high) {
  constexpr double largest_float = std::numeric_limits<float>::max();
  if (!std::isfinite(high - low) || high <= low) {
    reject("axis ", counted_axis(axis), " goes from ", low, " to ", high,
           ", and needs a finite length above 0");
  }
  Ruler ruler{low,
              high,
              grid.whole.extent(axis),
              0,
              static_cast<float>(std::clamp(low, -largest_float, largest_float)),
              grid.periodic[axis]};
  if (ruler.cells == 0) reject("the grid has no cells on axis ", counted_axis(axis));
  if (!std::isfinite(ruler.period() * static_cast<double>(ruler.cells))) {
    reject("axis ", counted_axis(axis), " goes from ", low, " to ", high,
           ", which is too long for a double to place ", ruler.cells, " cells in");
  }
  const double width = ruler.period() / static_cast<double>(ruler.cells);
  if (low + width == low || high - width == high) {
    reject("the ", ruler.cells, " cells on axis ", counted_axis(axis),
           " are too narrow for a double to tell apart");
  }
  if (ruler.lowest_float < low) ruler.lowest_float = std::nextafter(ruler.lowest_float, HUGE_VALF);
  return ruler;
}

/// Without `edges`, the cells are equal.
std::shared_ptr<const DomainState> make_state(const Grid& grid, const std::vector<double>& low,
                                              const std::vector<double>& high,
                                              std::vector<double> edges) {
  const int axes = grid.axes();
  if (size_of(low) != axes || size_of(high) != axes) {
    reject("low has ", low.size(), " entries and high has ", high.size(), ", but the grid has ",
           axes, " axes");
  }
  if (grid.state().has_box_axis)
    reject("the grid has several boxes on a rank, and a domain takes one");
  const Partition& partition = *grid.state().partition;
  const auto state =
      std::make_shared<DomainState>(DomainState{grid, partition.tree(), std::move(edges), {}, 0});
  Geometry& geometry = state->geometry;
  geometry.axes = axes;
  geometry.tree = state->tree.data();
  geometry.nodes = size_of(state->tree) / geometry.node_size();
  geometry.edges = state->edges.empty() ? nullptr : state->edges.data();
  Index first_edge = 0;
  for (int axis = 0; axis < axes; ++axis) {
    Ruler& ruler = geometry.rulers[axis] = ruler_for(grid.state(), axis, low[axis], high[axis]);
    if (geometry.edges != nullptr) {
      ruler.first_edge = std::exchange(first_edge, first_edge + ruler.cells + 1);
    }
    geometry.ranks_per_axis[axis] = partition.ranks_per_axis()[axis];
  }
  if (geometry.nodes == 0 && geometry.ranks_per_axis[0] == 0) {
    reject("no rank holds any cell of the grid");
  }
  for (const std::vector<double>* numbers : {&low, &high, &std::as_const(state->edges)}) {
    // Adding 0 makes a negative zero positive.
    for (const double x : *numbers)
      state->fingerprint = mix(state->fingerprint, same_bits<std::uint64_t>(x + 0.0));
  }
  return state;
}

Bounds bounds_of(const Geometry& geometry, const Cells& cells) {
  Bounds bounds{};
  for (int axis = 0; axis < geometry.axes; ++axis) {
    bounds.low[axis] = geometry.edge(axis, cells.begin[axis], DirectAccess());
    bounds.high[axis] = geometry.edge(axis, cells.end[axis], DirectAccess());
  }
  return bounds;
}

std::vector<double> corner_of(const DomainState& state, const Cells& cells, bool is_high) {
  const Bounds bounds = bounds_of(state.geometry, cells);
  const double* const corner = is_high ? bounds.high : bounds.low;
  return {corner, corner + cells.axes};
}

Cells box_of(const Grid& grid, int rank) try {
  require_rank("rank", rank, grid.ranks());
  return grid.state().box(rank);
} catch (...) {
  rethrow_from("riffle::Domain");
}

}  // namespace

Bounds DomainState::box(int rank) const { return bounds_of(geometry, grid.state().box(rank)); }

Bounds DomainState::reach(int rank) const {
  const Cells cells = grid.state().box(rank);
  Bounds bounds = bounds_of(geometry, cells);
  for (int axis = 0; axis < geometry.axes; ++axis) {
    const Ruler& ruler = geometry.rulers[axis];
    if (ruler.is_periodic || cells.extent(axis) == 0) continue;
    if (cells.begin[axis] == 0) bounds.low[axis] = -HUGE_VAL;
    if (cells.end[axis] == ruler.cells) bounds.high[axis] = HUGE_VAL;
  }
  return bounds;
}

Domain::Domain(const Grid& grid, const std::vector<double>& low,
               const std::vector<double>& high) try
    : Domain(make_state(grid, low, high, {})) {
} catch (...) {
  rethrow_from("riffle::Domain");
}

Domain Domain::from_edges(const Grid& grid, const std::vector<std::vector<double>>& edges) try {
  if (size_of(edges) != grid.axes()) {
    reject("there are edges for ", edges.size(), " axes, but the grid has ", grid.axes());
  }
  std::vector<double> low;
  std::vector<double> high;
  std::vector<double> all;
  for (int axis = 0; axis < grid.axes(); ++axis) {
    const std::vector<double>& own = edges[axis];
    if (const Index cells = grid.state().whole.extent(axis); size_of(own) - 1 != cells) {
      reject("axis ", counted_axis(axis), " has ", cells,
             " cells, and so needs one more edge, not ", own.size());
    }
    for (std::size_t i = 1; i < own.size(); ++i) {
      if (own[i - 1] < own[i]) continue;
      reject("the edges of axis ", counted_axis(axis), " must ascend, but ", own[i], " follows ",
             own[i - 1]);
    }
    low.push_back(own.front());
    high.push_back(own.back());
    all.insert(all.end(), own.begin(), own.end());
  }
  return Domain(make_state(grid, low, high, std::move(all)));
} catch (...) {
  rethrow_from("riffle::Domain::from_edges");
}

Domain Domain::blocks(const std::vector<double>& low, const std::vector<double>& high,
                      const IndexList& ranks_per_axis) try {
  if (size_of(low) != ranks_per_axis.size() || size_of(high) != ranks_per_axis.size()) {
    reject("low has ", low.size(), " entries and high has ", high.size(),
           ", but ranks_per_axis has ", ranks_per_axis.size());
  }
  return Domain(make_state(Grid::blocks(ranks_per_axis, ranks_per_axis), low, high, {}));
} catch (...) {
  rethrow_from("riffle::Domain::blocks");
}

Domain Domain::periodic(const IndexList& flags) const {
  return Domain(make_state(grid().periodic(flags), low(), high(), state_->edges));
}

const Grid& Domain::grid() const { return state_->grid; }

std::vector<double> Domain::low() const { return corner_of(*state_, grid().state().whole, false); }

std::vector<double> Domain::high() const { return corner_of(*state_, grid().state().whole, true); }

std::vector<double> Domain::low(int rank) const {
  return corner_of(*state_, box_of(grid(), rank), false);
}

std::vector<double> Domain::high(int rank) const {
  return corner_of(*state_, box_of(grid(), rank), true);
}

std::vector<std::vector<double>> Domain::edges() const {
  const Geometry& geometry = state_->geometry;
  std::vector<std::vector<double>> result;
  for (int axis = 0; geometry.edges != nullptr && axis < geometry.axes; ++axis) {
    const double* const first = geometry.edges + geometry.rulers[axis].first_edge;
    result.emplace_back(first, first + geometry.rulers[axis].cells + 1);
  }
  return result;
}

}  // namespace riffle
