#include <map>
#include <tuple>

#include "core/src/scalars.hpp"
#include "unit_tests/support/random_grid.hpp"
#include "unit_tests/support/recipes.hpp"

namespace riffle::test {
namespace {

using Point = RandomGrid::Point;

/// The element type and component axes of one field.
struct Field {
  Field(Scenario& s, const RandomGrid& grid, ElementType element)
      : type(element),
        grid_axes(grid.extents.size()),
        leading(grid.leading),
        trailing(s.random.one_in(2) ? s.random.below(grid.leading + grid.axes() > 4 ? 2 : 3) : 0) {
    for (Shape* const extents : {&leading, &trailing}) {
      for (Index& extent : *extents) extent = s.random.one_in(30) ? 0 : s.random.between(1, 3);
    }
  }

  /// `points` may start with the axis of the boxes.
  Shape shape(Shape points, bool has_box_axis) const {
    points.insert(points.begin() + (has_box_axis ? 1 : 0), leading.begin(), leading.end());
    points.insert(points.end(), trailing.begin(), trailing.end());
    return points;
  }
  Shape shape_on(const RandomGrid& grid, int rank) const {
    Shape points = grid.local_extents(rank);
    if (grid.has_box_axis)
      points.insert(points.begin(), static_cast<Index>(grid.boxes_of(rank).size()));
    return shape(points, grid.has_box_axis);
  }
  /// What each rank holds.
  std::vector<Dense> on(const Scenario& s, const RandomGrid& grid) const {
    std::vector<Dense> all(s.ranks);
    for (int r = 0; r < s.ranks; ++r) all[r] = s.data(r, type, shape_on(grid, r));
    return all;
  }

  /// The row-major places of a point's components.
  Shape places(const Dense& array, const Shape& index) const {
    const std::size_t box_axes = array.shape.size() - leading.size() - trailing.size() - grid_axes;
    const auto extents = array.shape.end() - static_cast<Index>(trailing.size() + grid_axes);
    Shape found;
    for (Index first = 0; first < product(leading); ++first) {
      Index place = (box_axes > 0 ? index[0] * product(leading) : 0) + first;
      for (std::size_t a = 0; a < grid_axes; ++a)
        place = place * extents[static_cast<Index>(a)] + index[box_axes + a];
      for (Index last = 0; last < product(trailing); ++last)
        found.push_back(place * product(trailing) + last);
    }
    return found;
  }
  void copy(Dense& to, const Shape& to_index, const Dense& from, const Shape& from_index) const {
    const Shape targets = places(to, to_index);
    const Shape sources = places(from, from_index);
    for (std::size_t i = 0; i < targets.size(); ++i) {
      std::copy_n(from.bytes.begin() + sources[i] * type.size, type.size,
                  to.bytes.begin() + targets[i] * type.size);
    }
  }

  ElementType type;
  std::size_t grid_axes;
  Shape leading;
  Shape trailing;
};

/// A grid for each tensor of a call, over the same boxes.
struct FieldGrids {
  FieldGrids(Scenario& s, const RandomGrid& first, bool as_list)
      : is_list(as_list), each(1, first) {
    while (static_cast<int>(each.size()) < s.tensors) {
      each.push_back(is_list && !s.random.one_in(4) ? first.with_other_fields(s.random)
                                                    : each.back());
    }
  }
  explicit FieldGrids(Scenario& s)
      : FieldGrids(s, RandomGrid(s.random, RandomGrid::random_extents(s.random), s.ranks), false) {
    if (s.random.one_in(3)) *this = FieldGrids(s, each[0], true);
  }

  /// What outlasts the recipe.
  struct Made {
    Grids get() const { return is_list ? Grids(list) : Grids(list[0]); }
    bool is_list;
    std::vector<Grid> list;
  };
  Made made() const {
    Made grids{is_list, {}};
    for (const RandomGrid& grid : each) grids.list.push_back(grid.grid());
    return grids;
  }

  bool is_list;
  std::vector<RandomGrid> each;
};

/// Calls `visit(ghost, original)` for those of the points that a halo call covers.
template <class Visitor>
void for_each_ghost(const RandomGrid& grid, const std::vector<Point>& points, Stencil stencil,
                    const Visitor& visit) {
  for (const Point& ghost : points) {
    if (const std::optional<Point> original = grid.original_of(ghost, stencil))
      visit(ghost, *original);
  }
}

Stencil any_stencil(Scenario& s) { return s.random.one_in(3) ? Stencil::star : Stencil::box; }

}  // namespace

void make_fill_halo(Scenario& s, const Group& /*group*/) {
  const FieldGrids grids(s);
  const Stencil stencil = any_stencil(s);
  s.shares_strides = s.random.one_in(2);
  for (const RandomGrid& grid : grids.each) {
    const Field field(s, grid, random_type(s.random));
    const std::vector<Dense> all = field.on(s, grid);
    Dense after = all[s.me];
    for_each_ghost(grid, grid.points(s.me), stencil,
                   [&](const Point& ghost, const Point& original) {
                     field.copy(after, grid.index_of(ghost), all[grid.owners[original.box]],
                                grid.index_of(original));
                   });
    s.add(all[s.me], all[s.me], after);
  }
  const auto made = grids.made();
  CALL(fill_halo(g, made.get(), out, stencil));
}

// Among one box's ghosts the order is fixed but not specified. So sums are exact, and for
// `replace` all of a box's ghosts of one point are equal.
void make_fold_halo(Scenario& s, const Group& /*group*/) {
  const FieldGrids grids(s);
  const Stencil stencil = any_stencil(s);
  const Combine how = random_combine(s.random);
  const bool combines = how != Combine::replace;
  s.shares_strides = s.random.one_in(2);
  for (const RandomGrid& grid : grids.each) {
    const Field field(s, grid, random_type_for(s.random, how));
    std::vector<Dense> all = field.on(s, grid);
    for (int r = 0; r < s.ranks; ++r) {
      if (combines) {
        all[r] = small_numbers(all[r]);
        continue;
      }
      std::map<std::tuple<int, int, Shape>, Shape> first_ghosts;
      for_each_ghost(grid, grid.points(r), stencil, [&](const Point& ghost, const Point& original) {
        const Shape index = grid.index_of(ghost);
        const auto [first, is_new] =
            first_ghosts.try_emplace({ghost.box, original.box, original.at}, index);
        if (!is_new) field.copy(all[r], index, all[r], first->second);
      });
    }
    Dense after = all[s.me];
    const Index width = detail::is_complex(field.type.scalar) ? 2 : 1;
    std::vector<double> sums(combines ? after.numbers() : 0);
    for (Index i = 0; combines && i < after.numbers(); ++i) sums[i] = after.number(i);
    for (int box = 0; box < static_cast<int>(grid.boxes.size()); ++box) {
      const int r = grid.owners[box];
      for_each_ghost(
          grid, grid.points_of_box(box), stencil, [&](const Point& ghost, const Point& original) {
            if (grid.owners[original.box] != s.me) return;
            if (!combines)
              return field.copy(after, grid.index_of(original), all[r], grid.index_of(ghost));
            const Shape targets = field.places(after, grid.index_of(original));
            const Shape terms = field.places(all[r], grid.index_of(ghost));
            for (Index i = 0; i < static_cast<Index>(targets.size()) * width; ++i) {
              double& sum = sums[targets[i / width] * width + i % width];
              sum = combined(how, sum, all[r].number(terms[i / width] * width + i % width));
            }
          });
    }
    for (Index i = 0; combines && i < after.numbers(); ++i) after.set_number(i, sums[i]);
    s.add(all[s.me], all[s.me], after);
  }
  const auto made = grids.made();
  CALL(fold_halo(g, made.get(), out, how, stencil));
}

void make_reshard_grid(Scenario& s, const Group& /*group*/) {
  const FieldGrids sources(s);
  FieldGrids targets(s, RandomGrid(s.random, sources.each[0].extents, s.ranks), sources.is_list);
  for (int t = 0; t < s.tensors; ++t) {
    const RandomGrid& from = sources.each[t];
    RandomGrid& to = targets.each[t];
    to.match(from);
    const Field field(s, from, random_type(s.random));
    const std::vector<Dense> all = field.on(s, from);
    const Dense before = s.poison(field.type, field.shape_on(to, s.me));
    Dense after = before;
    for (const Point& point : to.points(s.me)) {
      const auto source =
          to.is_own(point) ? from.source_of(point.at, to.boxes[point.box]) : std::nullopt;
      if (source)
        field.copy(after, to.index_of(point), all[from.owners[source->box]],
                   from.index_of(*source));
    }
    s.add(all[s.me], before, after);
  }
  const std::array grids{sources.made(), targets.made()};
  CALL(reshard(g, grids[0].get(), grids[1].get(), in, out));
}

void make_gather_grid(Scenario& s, const Group& /*group*/) {
  const FieldGrids grids(s);
  const int root = s.random.below(s.ranks);
  for (const RandomGrid& grid : grids.each) {
    const Field field(s, grid, random_type(s.random));
    const std::vector<Dense> all = field.on(s, grid);
    const Dense before = s.poison(field.type, field.shape(grid.whole_extents(), false));
    const Box whole{Shape(grid.axes(), 0), grid.extents};
    Dense after = before;
    const Shape points = grid.whole_extents();
    for (Index place = 0; place < product(points) && s.me == root; ++place) {
      Shape at(points.size());
      for (Index a = grid.axes() - 1, rest = place; a >= 0; rest /= points[a--])
        at[a] = rest % points[a];
      if (const auto source = grid.source_of(at, whole))
        field.copy(after, at, all[grid.owners[source->box]], grid.index_of(*source));
    }
    s.add(all[s.me], before, after);
  }
  const auto made = grids.made();
  CALL(gather(g, made.get(), in, out, root));
}

void make_scatter_grid(Scenario& s, const Group& /*group*/) {
  const FieldGrids grids(s);
  const int root = s.random.below(s.ranks);
  for (const RandomGrid& grid : grids.each) {
    const Field field(s, grid, random_type(s.random));
    const Dense whole = s.data(root, field.type, field.shape(grid.whole_extents(), false));
    const Dense before = s.poison(field.type, field.shape_on(grid, s.me));
    Dense after = before;
    for (const Point& point : grid.points(s.me)) {
      Shape at = point.at;
      for (int a = 0; a < grid.axes(); ++a) at[a] %= grid.whole_extents()[a];
      if (grid.is_own(point)) field.copy(after, grid.index_of(point), whole, at);
    }
    s.add(s.data(s.me, field.type, whole.shape), before, after);
  }
  const auto made = grids.made();
  CALL(scatter(g, made.get(), in, out, root));
}

}  // namespace riffle::test
