#include <riffle/domain.hpp>

#include <limits>

#include "core/src/arguments.hpp"
#include "core/src/arithmetic.hpp"
#include "core/src/geometry.hpp"
#include "core/src/grid/state.hpp"

namespace riffle {

using namespace detail;

namespace {

Ruler ruler_for(const GridState& grid, int axis, double low, double high) {
  constexpr double largest_float = std::numeric_limits<float>::max();
  if (!std::isfinite(high - low) || high <= low) {
    reject("axis ", axis, " goes from ", low, " to ", high, ", and needs a finite length above 0");
  }
  Ruler ruler{low, high, grid.whole.extent(axis),
              static_cast<float>(std::clamp(low, -largest_float, largest_float)),
              grid.periodic[axis]};
  if (ruler.cells == 0) reject("the grid has no cells on axis ", axis);
  if (!std::isfinite(ruler.period() * static_cast<double>(ruler.cells))) {
    reject("axis ", axis, " goes from ", low, " to ", high,
           ", which is too long for a double to place ", ruler.cells, " cells in");
  }
  const double width = ruler.period() / static_cast<double>(ruler.cells);
  if (low + width == low || high - width == high) {
    reject("the ", ruler.cells, " cells on axis ", axis,
           " are too narrow for a double to tell apart");
  }
  if (ruler.lowest_float < low) ruler.lowest_float = std::nextafter(ruler.lowest_float, HUGE_VALF);
  return ruler;
}

/// Where a cell of each axis begins.
std::vector<double> edges(const Geometry& geometry, const PerAxis& cells) {
  std::vector<double> result(geometry.axes);
  for (int axis = 0; axis < geometry.axes; ++axis) {
    result[axis] = geometry.rulers[axis].edge(cells[axis]);
  }
  return result;
}

Cells box_of(const Grid& grid, int rank) {
  require_rank("riffle::Domain: rank", rank, grid.ranks());
  return grid.state().box(rank);
}

}  // namespace

Domain::Domain(const Grid& grid, const std::vector<double>& low,
               const std::vector<double>& high) try {
  const int axes = grid.axes();
  if (size_of(low) != axes || size_of(high) != axes) {
    reject("low has ", low.size(), " entries and high has ", high.size(), ", but the grid has ",
           axes, " axes");
  }
  if (grid.state().has_box_axis)
    reject("the grid has several boxes on a rank, and a domain takes one");
  const Partition& partition = *grid.state().partition;
  DomainState state{grid, {}, partition.tree(), 0};
  Geometry& geometry = state.geometry;
  geometry.axes = axes;
  geometry.nodes = size_of(state.tree) / geometry.node_size();
  for (int axis = 0; axis < axes; ++axis) {
    geometry.rulers[axis] = ruler_for(grid.state(), axis, low[axis], high[axis]);
    geometry.ranks_per_axis[axis] = partition.ranks_per_axis()[axis];
    for (const double corner : {low[axis], high[axis]}) {
      // Adding 0 makes a negative zero positive.
      state.fingerprint = mix(state.fingerprint, same_bits<std::uint64_t>(corner + 0.0));
    }
  }
  if (geometry.nodes == 0 && geometry.ranks_per_axis[0] == 0) {
    reject("no rank holds any cell of the grid");
  }
  state_ = std::make_shared<const DomainState>(std::move(state));
} catch (...) {
  rethrow_with("riffle::Domain");
}

const Grid& Domain::grid() const { return state_->grid; }

std::vector<double> Domain::low() const { return edges(state_->geometry, {}); }

std::vector<double> Domain::high() const {
  return edges(state_->geometry, grid().state().whole.end);
}

std::vector<double> Domain::low(int rank) const {
  return edges(state_->geometry, box_of(grid(), rank).begin);
}

std::vector<double> Domain::high(int rank) const {
  return edges(state_->geometry, box_of(grid(), rank).end);
}

}  // namespace riffle
