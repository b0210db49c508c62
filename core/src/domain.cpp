#include <riffle/domain.hpp>

#include <limits>
#include <tuple>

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

/// How much further two faces are apart along their axis than at right angles.
double steepness(const Tilt& slopes, int axis) {
  return std::sqrt(
      1 + (axis == 0 ? slopes.xy * slopes.xy + slopes.xz * slopes.xz : slopes.yz * slopes.yz));
}

void set_tilt(Geometry& geometry, const Tilt& tilt) {
  const auto slope = [&](double offset, int axis) {
    return offset == 0 ? 0 : offset / geometry.rulers[axis].period();
  };
  Tilt& slopes = geometry.slopes = {slope(tilt.xy, 1), slope(tilt.xz, 2), slope(tilt.yz, 2)};
  slopes.xz -= slopes.xy * slopes.yz;
  geometry.tilt = tilt;
  geometry.is_tilted = tilt.xy != 0 || tilt.xz != 0 || tilt.yz != 0;
  for (int axis = 0; geometry.is_tilted && axis + 1 < geometry.axes; ++axis) {
    const double lean = std::abs(axis == 0 ? tilt.xy : tilt.yz) + std::abs(axis == 0 ? tilt.xz : 0);
    if (lean + geometry.rulers[axis].period() > lean && std::isfinite(steepness(slopes, axis)))
      continue;
    reject("a tilt of ", lean, " makes the cell flat, since it is only ",
           geometry.rulers[axis].period(), " long on axis ", counted_axis(axis));
  }
}

/// Without `edges`, the cells are equal. `original` is a domain on the same boxes, if there is one.
std::shared_ptr<const DomainState> make_state(const Grid& grid, const std::vector<double>& low,
                                              const std::vector<double>& high,
                                              std::vector<double> edges,
                                              const DomainState* original = nullptr,
                                              const Tilt& tilt = {}) {
  const int axes = grid.axes();
  if (size_of(low) != axes || size_of(high) != axes) {
    reject("low has ", low.size(), " entries and high has ", high.size(), ", but the grid has ",
           axes, " axes");
  }

  const Partition& partition = *grid.state().partition;
  const auto state = std::make_shared<DomainState>(DomainState{
      grid,
      original != nullptr ? original->tree
                          : std::make_shared<const std::vector<Index>>(partition.tree()),
      std::move(edges),
      {},
      0});
  Geometry& geometry = state->geometry;
  geometry.axes = axes;
  geometry.has_box_axis = grid.state().has_box_axis;
  geometry.tree = state->tree->data();
  geometry.nodes = size_of(*state->tree) / geometry.node_size();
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
  set_tilt(geometry, tilt);
  const std::array tilts{tilt.xy, tilt.xz, tilt.yz};
  for (const Span<double> numbers :
       {Span<double>(low), Span<double>(high), Span<double>(state->edges),
        Span<double>(tilts.data(), tilts.size())}) {
    // Adding 0 makes a negative zero positive.
    for (const double x : numbers)
      state->fingerprint = mix(state->fingerprint, same_bits<std::uint64_t>(x + 0.0));
  }
  return state;
}

void require_ascending(int axis, Span<double> edges) {
  for (std::size_t i = 1; i < edges.size(); ++i) {
    if (edges[i - 1] < edges[i]) continue;
    reject("the edges of axis ", counted_axis(axis), " must ascend, but ", edges[i], " follows ",
           edges[i - 1]);
  }
}

/// How many numbers the tilt of a cell has.
std::size_t tilts_for(int axes) { return axes == 2 ? 1 : axes == 3 ? 3 : 0; }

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

/// The least box that holds all of a rank's.
Cells box_of(const Grid& grid, int rank) try {
  const GridState& state = grid.state();
  require_rank("rank", rank, state.has_box_axis ? std::numeric_limits<int>::max() : grid.ranks());
  const auto [first, last] = state.partition->boxes_of(rank);
  Cells all{state.axes()};
  for (int number = first; number < last; ++number) {
    const Cells box = state.box(number);
    if (all.empty()) all = box;
    for (int axis = 0; axis < box.axes && !box.empty(); ++axis) {
      all.begin[axis] = std::min(all.begin[axis], box.begin[axis]);
      all.end[axis] = std::max(all.end[axis], box.end[axis]);
    }
  }
  return all;
} catch (...) {
  rethrow_from("riffle::Domain");
}

}  // namespace

Bounds DomainState::box(int number) const { return bounds_of(geometry, grid.state().box(number)); }

Bounds DomainState::reach(int number) const {
  const Cells cells = grid.state().box(number);
  Bounds bounds = bounds_of(geometry, cells);
  for (int axis = 0; axis < geometry.axes; ++axis) {
    const Ruler& ruler = geometry.rulers[axis];
    if (ruler.is_periodic || cells.extent(axis) == 0) continue;
    if (cells.begin[axis] == 0) bounds.low[axis] = -HUGE_VAL;
    if (cells.end[axis] == ruler.cells) bounds.high[axis] = HUGE_VAL;
  }
  return bounds;
}

Bounds DomainState::home(int rank) const {
  const auto [first, last] = grid.state().partition->boxes_of(rank);
  Bounds largest{};
  double most = 0;
  for (int number = first; number < last; ++number) {
    const Cells cells = grid.state().box(number);
    double count = 1;
    for (int axis = 0; axis < cells.axes; ++axis) count *= static_cast<double>(cells.extent(axis));
    if (count > most) std::tie(largest, most) = std::pair(reach(number), count);
  }
  return largest;
}

std::array<double, max_rank> DomainState::across_faces(double distance) const {
  std::array<double, max_rank> distances{};
  distances.fill(distance);
  if (!geometry.is_tilted) return distances;
  distances[0] *= steepness(geometry.slopes, 0);
  distances[1] *= steepness(geometry.slopes, 1);
  return distances;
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
    require_ascending(axis, own);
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
  return Domain(make_state(grid().periodic(flags), low(), high(), state_->edges, state_.get(),
                           state_->geometry.tilt));
}

Domain Domain::tilted(const std::vector<double>& tilt) const try {
  const int axes = grid().axes();
  if (tilts_for(axes) == 0)
    reject("only a domain of 2 or 3 axes can tilt, and this one has ", axes);
  if (tilt.size() != tilts_for(axes)) {
    reject("the tilt has ", tilt.size(), " entries, but that of a domain of ", axes, " axes is ",
           axes == 2 ? "{xy}" : "{xy, xz, yz}");
  }
  for (const double offset : tilt) {
    if (!std::isfinite(offset)) reject("a tilt is ", offset, ", and must be finite");
  }
  return Domain(make_state(grid(), low(), high(), state_->edges, state_.get(),
                           axes == 2 ? Tilt{tilt[0], 0, 0} : Tilt{tilt[0], tilt[1], tilt[2]}));
} catch (...) {
  rethrow_from("riffle::Domain::tilted");
}

Domain Domain::stretched(const std::vector<double>& low, const std::vector<double>& high) const
    try {
  const Geometry& old = state_->geometry;
  const auto with_equal_cells = make_state(grid(), low, high, {}, state_.get(), old.tilt);
  if (state_->edges.empty()) return Domain(with_equal_cells);

  std::vector<double> edges = state_->edges;
  for (int axis = 0; axis < old.axes; ++axis) {
    const Ruler& ruler = old.rulers[axis];
    if (low[axis] == ruler.low && high[axis] == ruler.high) continue;
    double* const own = &edges[ruler.first_edge];
    for (Index cell = 0; cell < ruler.cells; ++cell) {
      own[cell] = low[axis] + (own[cell] - ruler.low) / ruler.period() * (high[axis] - low[axis]);
    }
    own[ruler.cells] = high[axis];
    require_ascending(axis, {own, static_cast<std::size_t>(ruler.cells + 1)});
  }
  return Domain(make_state(grid(), low, high, std::move(edges), state_.get(), old.tilt));
} catch (...) {
  rethrow_from("riffle::Domain::stretched");
}

std::vector<double> Domain::tilt() const {
  const Tilt& tilt = state_->geometry.tilt;
  std::vector<double> numbers{tilt.xy, tilt.xz, tilt.yz};
  numbers.resize(tilts_for(grid().axes()));
  return numbers;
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
